/** Well under a frame's worth of work, even when the machine is a few times slower than this. */
const SLICE_MS = 8;

/** For long work on the page's thread: `if (pace.due) await pace.rest()`. */
export class Pace {
  #since = performance.now();

  constructor(readonly signal?: AbortSignal) {}

  get due(): boolean {
    return performance.now() - this.#since > SLICE_MS;
  }

  /** Lets the page draw and take input. Throws if the work was cancelled. */
  async rest(): Promise<void> {
    // A message, since a timer is slowed to one a second in a tab that is not in front.
    const { port1, port2 } = new MessageChannel();
    await new Promise((resolve) => {
      port1.addEventListener("message", resolve);
      port1.start();
      port2.postMessage(null);
    });
    port1.close();
    this.signal?.throwIfAborted();
    this.#since = performance.now();
  }
}
