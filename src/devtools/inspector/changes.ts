import { Judge, type Judgement } from "../../core/audit/judge.js";
import { walk } from "../../core/audit/walk.js";
import type { Verdict } from "../../core/model/decision.js";
import type { LogEvent } from "../../core/model/event.js";
import type { ResolvedProfile } from "../../core/model/profile.js";
import type { Call } from "../../core/state/types.js";
import type { Pace } from "./pace.js";
import type { Selection } from "./selection.js";

/** A logged decision that the edited profile would make differently, or cannot make. */
export interface Change {
  readonly at: Selection;
  /** Absent for a decision on "done". */
  readonly call?: Pick<Call, "tool" | "args">;
  readonly step: number;
  readonly before: Verdict;
  readonly after: Judgement;
  /** An earlier decision changed, so the session might never have come here. */
  readonly hypothetical: boolean;
}

export interface Comparison {
  readonly judged: number;
  readonly changed: readonly Change[];
  readonly undetermined: readonly Change[];
}

/** Asks what `backtest` asks, of the same judge, but gives way to the page as it goes. */
export async function compare(
  events: readonly LogEvent[],
  profile: ResolvedProfile,
  pace: Pace,
): Promise<Comparison> {
  const result = { judged: 0, changed: [] as Change[], undetermined: [] as Change[] };
  let judge: Judge | undefined;
  for (const [event, fold] of walk(events)) {
    if (pace.due) await pace.rest();
    if (event.type !== "decision" || event.code === "no_consensus") continue;
    judge ??= new Judge(fold, profile);
    const call = event.call === null ? undefined : fold.call(event.call);
    const step = fold.steps.items[call?.step ?? fold.modelTurn?.lastStep ?? -1];
    if (!step || (event.call !== null && call?.decisions.length !== 0)) continue;
    const args = event.args === undefined ? (call?.args ?? null) : event.args;
    const after = call ? judge.call(call, args, event) : judge.finish(step, event);
    result.judged++;
    if (after.verdict === event.verdict) continue;
    result[after.verdict === "undetermined" ? "undetermined" : "changed"].push({
      at: call ? { kind: "call", index: call.index } : { kind: "step", index: step.index },
      call: call && { tool: call.tool, args },
      step: step.index,
      before: event.verdict,
      after,
      hypothetical: result.changed.length > 0,
    });
  }
  return result;
}
