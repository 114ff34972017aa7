/** How long the panel may keep the page's thread before it lets input and painting through. */
export const SLICE_MS = 10;

/** A new task. Unlike a timer, a message is not delayed when nested or in a hidden tab. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Calls `visit` with each number from `from` up to `to`, without holding the thread for long. */
export async function inSlices(
  from: number,
  to: number,
  visit: (index: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  for (let index = from; index < to;) {
    signal?.throwIfAborted();
    const deadline = performance.now() + SLICE_MS;
    // Reading the clock costs as much as a cheap visit.
    do visit(index++);
    while (index < to && (index % 16 !== 0 || performance.now() < deadline));
    if (index < to) await nextTask();
  }
}
