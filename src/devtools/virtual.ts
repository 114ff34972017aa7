import { useVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useState, type KeyboardEvent, type RefObject } from "react";

interface Rows {
  readonly count: number;
  readonly height: number;
  /** The height of a header that sticks to the top. */
  readonly header?: number;
  /** Whether it starts at its last rows. */
  readonly atEnd?: boolean;
  /** While this is false there are no rows, so that none is laid out at a height that is a guess. */
  readonly enabled?: boolean;
}

/** The part of a list of equal rows that is in view, and the keys that move through the list. */
export function useVirtualRows(
  scroller: RefObject<HTMLElement | null>,
  { count, height, header = 0, atEnd, enabled = true }: Rows,
) {
  // oxlint-disable-next-line react/incompatible-library -- Nothing that it returns is memoized.
  const virtualizer = useVirtualizer({
    // It lays out every row again when its count changes, so the count only ever doubles.
    count: 2 ** Math.ceil(Math.log2(count + 64)),
    getScrollElement: () => scroller.current,
    estimateSize: () => height,
    paddingStart: header,
    enabled,
    initialOffset: () =>
      atEnd ? Math.max(0, header + count * height - scroller.current!.clientHeight) : 0,
    overscan: 3,
    useFlushSync: false,
  });
  useLayoutEffect(() => virtualizer.measure(), [virtualizer, height]);

  return {
    indexes: virtualizer.getVirtualIndexes().filter((index) => index < count),

    /** Scrolls no further than it takes to show a row. */
    reveal(index: number): void {
      const element = scroller.current;
      if (!element || index < 0) return;
      const top = index * height;
      const least = top + height + header - element.clientHeight;
      element.scrollTop = Math.min(top, Math.max(element.scrollTop, least));
    },

    /** The row that a key leads to from `index`, which is -1 for none. */
    target(event: KeyboardEvent, index: number): number | undefined {
      const page = Math.max(1, Math.floor((event.currentTarget.clientHeight - header) / height));
      const moves: Record<string, number> = {
        ArrowDown: index + 1,
        ArrowUp: index < 0 ? count - 1 : index - 1,
        PageDown: index + page,
        PageUp: index - page,
        Home: 0,
        End: count - 1,
      };
      const to = moves[event.key];
      if (to === undefined || count === 0) return undefined;
      event.preventDefault();
      return Math.max(0, Math.min(count - 1, to));
    },
  };
}

/** An element's size, known before its first paint. */
export function useSize(ref: RefObject<HTMLElement | null>) {
  const [width, setWidth] = useState(0);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current!;
    const measure = () => (setWidth(element.offsetWidth), setHeight(element.offsetHeight));
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return { width, height };
}
