import type { Input } from "./inputs.js";
import { emit, exitWith, FINDING, isIncomplete } from "./output.js";
import { count, toned, type Line } from "./text.js";

/** Prints a result for each session, and then the totals. A failure is a finding. */
export class Tally {
  readonly totals = { passed: 0, failed: 0, skipped: 0 };

  constructor(readonly options: { json?: boolean }) {}

  add({ id, file }: Input, result: { ok: boolean; skipped?: string }, detail: Line): Promise<void> {
    const outcome = result.skipped ? "skipped" : result.ok ? "passed" : "failed";
    this.totals[outcome]++;
    if (!result.ok) exitWith(FINDING);
    return emit(this.options, { type: "session", session: id, file, ...result }, [
      [toned(outcome === "passed" ? "ok" : outcome, 8), `${id}  `, ...detail],
    ]);
  }

  async finish(good: string, bad: string): Promise<void> {
    const { passed, failed, skipped } = this.totals;
    const all = passed + failed + skipped;
    if (all === 0) return;
    const rest = (skipped > 0 ? `, ${skipped} skipped` : "") + "." + partial();
    await emit(this.options, { type: "summary", ...this.totals, complete: !isIncomplete() }, [
      [],
      [`${count(all, "session")}: ${passed} ${good}, ${failed} ${bad}${rest}`],
    ]);
  }
}

/** Keeps a clean total from passing for the whole story. */
export const partial = (): string =>
  isIncomplete() ? " Not counted: input that had an error." : "";
