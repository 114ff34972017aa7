import { useLayoutEffect, useRef } from "react";

/** Keeps a scroller at its bottom as it fills or changes size, unless the reader has scrolled up. */
export function useBottom() {
  const scroller = useRef<HTMLDivElement>(null);
  const pinned = useRef(true);

  useLayoutEffect(() => {
    const element = scroller.current!;
    const size = () => [element.clientWidth, element.clientHeight, element.scrollHeight].join();
    let settled = size();
    function follow() {
      if (pinned.current) element.scrollTop = element.scrollHeight;
      settled = size();
    }
    function scrolled() {
      // A change of size also scrolls, and that is not the reader's doing.
      if (size() !== settled) follow();
      else pinned.current = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
    }
    const resizes = new ResizeObserver(follow);
    const changes = new MutationObserver(follow);
    resizes.observe(element);
    changes.observe(element, { childList: true, characterData: true, subtree: true });
    element.addEventListener("scroll", scrolled);
    return () => {
      resizes.disconnect();
      changes.disconnect();
      element.removeEventListener("scroll", scrolled);
    };
  }, []);

  return { scroller, toBottom: () => void (pinned.current = true) };
}
