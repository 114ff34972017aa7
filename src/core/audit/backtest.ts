import { sameJson } from "../json/canonical.js";
import type { Json } from "../json/json.js";
import type { Decision, DecisionCode, Finding, Verdict } from "../model/decision.js";
import type { LogEvent } from "../model/event.js";
import { PROFILE_DEFAULTS, type Profile, type ResolvedProfile } from "../model/profile.js";
import { checkExpressions, loadExpressions } from "../profile/expressions.js";
import { readProfile } from "../profile/read.js";
import { Report } from "../profile/shape.js";
import type { Fold } from "../state/fold.js";
import type { Judgement } from "./judge.js";
import { Limits, type LimitChange, type Untested } from "./limits.js";
import { rejudge } from "./rejudge.js";

/** A decision in short. Only `after` can be "undetermined", which has no code. */
export interface Ruling {
  readonly verdict: Verdict | "undetermined";
  readonly code?: DecisionCode;
  readonly rule?: string;
}

/** One logged decision on "done", and what the profile makes of it. */
export interface BacktestFinish {
  /** Of the logged decision. */
  readonly seq: number;
  readonly turn: number;
  readonly before: Ruling;
  readonly after: Ruling;
  /** The verdict is known and is another. */
  readonly changed: boolean;
  /** Something earlier changed, so the session might never have come here. */
  readonly hypothetical: boolean;
  /** Why `after` is not "allow". */
  readonly reason?: string;
  /** Rules with `otherwise: "warn"` that fail. */
  readonly warnings?: readonly Finding[];
}

/** The first decision on one call, and what the profile makes of it. */
export interface BacktestCall extends BacktestFinish {
  readonly id: string;
  /** Among the session's calls, from 0. */
  readonly index: number;
  readonly tool: string;
  readonly args: Json;
  /** With "ask": the answer, if an approver was really shown all that is asked now. */
  readonly approval?: "approved" | "denied" | "unknown";
}

/** What a profile makes of one session's decisions. */
export interface Backtest {
  readonly calls: readonly BacktestCall[];
  readonly finishes: readonly BacktestFinish[];
  /** What limits on turns, time and results would change. These are not decisions. */
  readonly limits: readonly LimitChange[];
  /** Settings that differ from the logged ones, and that this log cannot test. */
  readonly untested: readonly Untested[];
}

/**
 * What another profile would have decided in one session. Each call is judged against the history
 * that really happened. Throws `invalid_profile`. Pass the same profile object for many sessions,
 * and it is checked and compiled only once.
 *
 * @example
 * const { calls } = await backtest(events, { tools: ["*"], toolQuotas: { refund: 1 } });
 * const changed = calls.filter((call) => call.changed);
 */
export async function backtest(events: Iterable<LogEvent>, profile: Profile): Promise<Backtest> {
  const limits = new Limits(await prepare(profile));
  const finishes: BacktestFinish[] = [];
  const judged: { entry: BacktestCall; asks?: readonly Finding[]; fold: Fold }[] = [];
  for (const { event, fold, step, call, after, changed, hypothetical } of rejudge(events, limits)) {
    const entry: BacktestFinish = {
      seq: event.seq,
      turn: step.turn,
      before: rulingOf(event),
      after: rulingOf(after),
      changed,
      hypothetical,
      ...(after.reason !== undefined && { reason: after.reason }),
      ...(after.warnings && { warnings: after.warnings }),
    };
    if (call) judged.push({ entry: { ...call, ...entry }, asks: after.asks, fold });
    else finishes.push(entry);
  }
  // An ask is answered later in the log, so this waits until all of it has been folded.
  const calls = judged.map(({ entry, asks, fold }) =>
    asks ? { ...entry, approval: answerTo(asks, fold, entry.index) } : entry,
  );
  return { calls, finishes, limits: limits.changes, untested: limits.untested };
}

const rulingOf = ({ verdict, code, rule }: Judgement | Decision): Ruling => ({
  verdict,
  ...(code !== undefined && { code }),
  ...(rule !== undefined && { rule }),
});

function answerTo(asks: readonly Finding[], fold: Fold, index: number): BacktestCall["approval"] {
  const { decisions, approvals } = fold.calls.items[index]!;
  const shown = (ask: Finding) =>
    decisions[0]!.asks?.some(({ code, rule }) => code === ask.code && rule === ask.rule);
  if (!approvals[0] || !asks.every(shown)) return "unknown";
  return approvals[0].approved ? "approved" : "denied";
}

const prepared = new WeakMap<Profile, { checked: Profile; resolved: Promise<ResolvedProfile> }>();

/** Compiled expressions are kept by rule object, so the same checked copy must serve each time. */
function prepare(given: Profile): Promise<ResolvedProfile> {
  const known = prepared.get(given);
  if (known && sameJson(known.checked, given)) return known.resolved;
  const report = new Report();
  const checked = readProfile(given, "", report)!;
  report.assert("The profile");
  const resolved = loadExpressions(checked).then(() => {
    checkExpressions(checked, "", report);
    report.assert("The profile");
    return { ...PROFILE_DEFAULTS, ...checked };
  });
  prepared.set(given, { checked, resolved });
  return resolved;
}
