import type { EventLog } from "../log/event-log.js";
import { CASES, toolkit } from "./store-cases.js";

/** A fresh, empty store for one case of `eventLogContract`. */
export interface StoreUnderTest {
  readonly log: EventLog;
  /** A second handle on the same storage, as another tab or process has. Defaults to `log`. */
  readonly peer?: EventLog;
  /** Runs after the case, whether or not it passed. */
  close?(): unknown;
}

/**
 * The cases that every `EventLog` must pass. They need no test framework: `run` rejects with the
 * rule that was broken.
 *
 * @example
 * for (const { name, run } of eventLogContract(() => ({ log: new MyEventLog() }))) test(name, run);
 */
export function eventLogContract(
  open: () => StoreUnderTest | Promise<StoreUnderTest>,
): { name: string; run: () => Promise<void> }[] {
  return Object.entries(CASES).map(([name, body]) => ({
    name,
    async run() {
      const store = await open();
      const undo: (() => unknown)[] = [];
      try {
        await body(toolkit(store.log, store.peer ?? store.log, undo));
      } finally {
        for (const step of undo) await step();
        await store.close?.();
      }
    },
  }));
}
