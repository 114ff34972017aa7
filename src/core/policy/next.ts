import type { EventBody } from "../model/event.js";
import type { ResolvedProfile } from "../model/profile.js";
import type { ProposedCall } from "../model/proposal.js";
import { newCall } from "../state/call.js";
import type { Fold } from "../state/fold.js";
import type { Call, Step, Turn } from "../state/types.js";

/** What the loop does next. */
export type Action =
  /** Choose the turn's policy, classifying the request first if that is needed. */
  | { readonly type: "pin"; readonly turn: Turn }
  | { readonly type: "propose"; readonly turn: Turn }
  /** Decide a step with no calls. */
  | { readonly type: "finish"; readonly turn: Turn; readonly step: Step }
  /** Decide a call, and dispatch it if it is allowed. `more` reads may start along with it. */
  | { readonly type: "decide"; readonly turn: Turn; readonly call: Call; readonly more: boolean }
  /** Find out about a write whose driver has gone. */
  | { readonly type: "reconcile"; readonly turn: Turn; readonly call: Call }
  | { readonly type: "end"; readonly turn: Turn; readonly event: EventBody<"end"> }
  /** Tools are running. A page that runs one has `until` to answer. */
  | { readonly type: "wait"; readonly until: number };

/** What a driver knows that the log does not. */
export interface Local {
  /** Until when a running call's result is expected: for ever if it runs here, or a page's deadline. */
  awaitedUntil(call: Call): number | undefined;
  /** This driver could take a call that waits for a handler further. */
  canRun(call: Call): boolean;
  /** The end of a failed turn that is to be tried again. */
  readonly retry: Turn["end"];
}

/** The next action, or undefined when the session is at rest. It runs nothing. */
export function nextAction(fold: Fold, local: Local): Action | undefined {
  // Turns take it in turns: while one has a call in flight, no other moves.
  const inFlight = fold.open.size > 1 ? turnInFlight(fold) : undefined;
  if (inFlight) return nextIn(fold, inFlight, local);
  for (const index of fold.open.keys()) {
    const action = nextIn(fold, fold.turns.items[index]!, local);
    if (action) return action;
  }
  const turn = fold.modelTurn;
  return local.retry && turn?.end === local.retry ? nextIn(fold, turn, local) : undefined;
}

/**
 * The call that is certain to be decided next once a proposal of `calls` is logged: its only one,
 * if no other turn is open. A proposal changes nothing that policy looks at, so the two can share
 * an append.
 */
export function loneCall(fold: Fold, turn: Turn, calls: readonly ProposedCall[]): Call | undefined {
  if (calls.length !== 1 || fold.open.size !== 1 || !fold.open.has(turn.index)) return undefined;
  return newCall(calls[0]!, fold.calls.items.length, fold.steps.items.length, turn);
}

/** The turn that has a call running, if one has. */
export function turnInFlight(fold: Fold): Turn | undefined {
  const last = fold.calls.items[fold.ledger.history.at(-1) ?? -1];
  const running = last && fold.due(last.turn).some(({ status }) => status === "running");
  return running ? fold.turns.items[last.turn] : undefined;
}

function nextIn(fold: Fold, turn: Turn, local: Local): Action | undefined {
  const due = fold.due(turn.index);
  if (due.length > 0) return nextAmong(due, turn, local);
  const end = (
    status: "done" | "stopped",
    reason: string,
    code = reason,
    message?: string,
  ): Action => ({
    type: "end",
    turn,
    event: {
      type: "end",
      turn: turn.index,
      status,
      reason,
      error: message ? { code, message } : undefined,
    },
  });
  if (turn.kind === "host") return end("done", "finished");
  if (!turn.policy) return { type: "pin", turn };

  const { profile } = turn.policy;
  const step = fold.steps.items[turn.lastStep ?? -1];
  if (step && !step.decision && isFinish(step)) return { type: "finish", turn, step };
  if (step?.decision) {
    const { verdict, code, reason } = step.decision;
    if (verdict === "allow") return end("done", "finished");
    if (turn.disagreements > profile.maxRetriesOnNoConsensus)
      return end("stopped", "no_consensus", code, reason);
  }
  const [limit, most] = limitReached(turn, profile) ?? [];
  if (!limit) return { type: "propose", turn };
  if (limit === "max_refused_finishes")
    return end("stopped", limit, step?.decision?.code, step?.decision?.reason);
  const message = `The turn reached its ${limit} of ${most}. Send a message to go on, or raise the limit.`;
  return end("stopped", limit, limit, message);
}

/** The limit that keeps a turn from another step, by its name in a profile file. */
export function limitReached(turn: Turn, profile: ResolvedProfile): [string, number] | undefined {
  const { maxRefusedFinishes, maxCalls, maxSteps, maxTokens } = profile;
  if (turn.refusedFinishes >= maxRefusedFinishes)
    return ["max_refused_finishes", maxRefusedFinishes];
  if (turn.calls > maxCalls) return ["max_calls", maxCalls];
  if (turn.steps >= maxSteps) return ["max_steps", maxSteps];
  return maxTokens && turn.tokens >= maxTokens ? ["max_tokens", maxTokens] : undefined;
}

/** Whether a step asks for a decision of its own. A truncated or empty one does not. */
function isFinish({ proposal: { calls, text, truncated, votes } }: Step): boolean {
  return calls.length === 0 && (votes?.winner === null || (Boolean(text) && !truncated));
}

function nextAmong(due: readonly Call[], turn: Turn, local: Local): Action | undefined {
  let until: number | undefined;
  for (const call of due) {
    if (call.status === "awaiting_approval") continue;
    if (call.status === "awaiting_handler" && !local.canRun(call)) continue;
    const awaited = call.status === "running" ? local.awaitedUntil(call) : undefined;
    if (awaited !== undefined) until = Math.min(until ?? Infinity, awaited);
    else if (call.dispatch && call.manifest?.effect === "write")
      return { type: "reconcile", turn, call };
    else return { type: "decide", turn, call, more: call !== due.at(-1) };
  }
  return until === undefined ? undefined : { type: "wait", until };
}
