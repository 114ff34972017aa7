import { sameJson } from "../json/canonical.js";
import type { EventBody } from "../model/event.js";
import type { Policy } from "../model/profile.js";
import { decideCall } from "../policy/decide.js";
import { expressionsReady, loadExpressions } from "../profile/expressions.js";
import { unknownEvent } from "../state/call.js";
import type { Fold } from "../state/fold.js";
import type { Call } from "../state/types.js";
import { askConstraints, gather, type Gathered } from "./inputs.js";
import type { Journal } from "./journal.js";
import type { Setup } from "./options.js";

/** A tool that keeps killing its process must not be tried for ever. */
const MAX_ATTEMPTS = 5;

/** Everything from outside the log that the decision on a call needs. */
export async function prepare(
  setup: Setup,
  journal: Journal,
  policy: Policy,
  call: Call,
  abort: AbortController,
): Promise<Gathered> {
  if (!expressionsReady(policy.profile)) await loadExpressions(policy.profile);
  const first = gather(setup, policy, call);
  const gathered = typeof first === "function" ? await first(abort) : first;
  if (!setup.constraints || call.dispatch || !call.manifest) return gathered;
  const { args, inputs } = gathered;
  const now = setup.clock.now();
  const { verdict } = decideCall(journal.fold, { policy, call, args, inputs, now });
  if (verdict === "reject") return { args, inputs: { ...inputs, unasked: true } };
  const constraints = await askConstraints(setup, journal, policy, call, args, abort);
  return constraints.length > 0 ? { args, inputs: { ...inputs, constraints } } : gathered;
}

/**
 * What `prepare` would give, if there is nothing to wait for and no check in code, which could
 * look for the call's proposal in the session's state.
 */
export function prepareAtOnce(setup: Setup, policy: Policy, call: Call): Gathered | undefined {
  if (setup.constraints || setup.operator || !expressionsReady(policy.profile)) return undefined;
  const gathered = gather(setup, policy, call);
  return typeof gathered === "function" ? undefined : gathered;
}

/** The decision on a call and, if it is allowed and there is an executor, its dispatch. */
export function decisionEvents(
  fold: Fold,
  policy: Policy,
  call: Call,
  { args, inputs }: Gathered,
  now: number,
  executor: string | undefined,
): EventBody[] {
  const decision = decideCall(fold, { policy, call, args, inputs, now });
  // A rule that reads the clock has stopped rejecting, so the constraints must be asked after all.
  if (inputs.unasked && decision.verdict !== "reject") return [];
  const allowed = decision.verdict === "allow";
  const attempt = (call.dispatch?.attempt ?? 0) + 1;
  // A call that may have run is never "rejected", which would say that it did not.
  if (attempt > 1 && (!allowed || attempt > MAX_ATTEMPTS)) return [unknownEvent(call)];
  const event: EventBody = {
    type: "decision",
    call: call.id,
    ...decision,
    args: sameJson(args, call.args) ? undefined : args,
    inputs: Object.keys(inputs).length > 0 ? inputs : undefined,
    awaitsHandler: allowed && executor === undefined ? true : undefined,
  };
  if (!allowed || executor === undefined) return [event];
  return [
    event,
    { type: "dispatch", call: call.id, venue: call.manifest!.venue, executor, attempt },
  ];
}
