import { nextTask, SLICE_MS } from "../slices.js";

/** For long work on the page's thread: `if (pace.due) await pace.rest()`. */
export class Pace {
  #since = performance.now();

  constructor(readonly signal?: AbortSignal) {}

  get due(): boolean {
    return performance.now() - this.#since > SLICE_MS;
  }

  /** Lets the page draw and take input. Throws if the work was cancelled. */
  async rest(): Promise<void> {
    await nextTask();
    this.signal?.throwIfAborted();
    this.#since = performance.now();
  }
}
