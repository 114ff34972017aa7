import type { Clock } from "../model/clock.js";
import { createContext, type Grant, type ToolContext } from "../tools/context.js";
import { resultOfThrow, type Result } from "./result.js";

export const timedOut = (ms: number): Result => ({
  status: "timeout",
  error: {
    code: "timeout",
    message: `The tool gave no result within ${ms} ms. It may still take effect.`,
  },
});

/**
 * Runs a tool against its deadline, on a server or in a page, and gives a function that aborts it.
 * `report` hears of a timeout, and also of the result that may come after one.
 */
export function execute(
  clock: Clock,
  grant: Grant,
  work: (context: ToolContext) => Promise<Result>,
  report: (result: Result, elapsedMs: number) => void,
): () => void {
  const abort = new AbortController();
  const started = clock.now();
  let finished = false;
  const stopTimer = clock.after(grant.timeoutMs, () => {
    report(timedOut(grant.timeoutMs), clock.now() - started);
    abort.abort();
  });
  const finish = (result: Result) => {
    finished = true;
    stopTimer();
    report(result, clock.now() - started);
  };
  work(createContext(grant, abort)).then(finish, (error: unknown) => finish(resultOfThrow(error)));
  return () => {
    stopTimer();
    if (!finished) abort.abort();
  };
}
