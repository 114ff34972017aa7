/** How long the panel may keep the page's thread before it lets input and painting through. */
const SLICE_MS = 10;

/** For long work on the page's thread: `if (pace.due) await pace.rest()`. */
export class Pace {
  #since = performance.now();

  constructor(readonly signal?: AbortSignal) {}

  get due(): boolean {
    return performance.now() - this.#since > SLICE_MS;
  }

  /** Lets the page draw and take input. Throws if the work was cancelled. */
  async rest(): Promise<void> {
    // Unlike a timer, a message is not delayed when nested or in a hidden tab.
    await new Promise<void>((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(null);
    });
    this.signal?.throwIfAborted();
    this.#since = performance.now();
  }
}

/** Calls `visit` with each number from `from` up to `to`, without holding the thread for long. */
export async function inSlices(
  from: number,
  to: number,
  visit: (index: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  signal?.throwIfAborted();
  const pace = new Pace(signal);
  for (let index = from; index < to; index++) {
    // Reading the clock costs as much as a cheap visit.
    if (index % 16 === 0 && pace.due) await pace.rest();
    visit(index);
  }
}
