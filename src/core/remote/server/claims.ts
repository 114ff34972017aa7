import { sha256 } from "#platform";
import { exactJson } from "../../json/bounded.js";
import { clip, isObject } from "../../json/json.js";
import { decisionEvents, prepare } from "../../loop/decision.js";
import { timedOut } from "../../loop/execute.js";
import { eventsFor, grantOf } from "../../loop/executions.js";
import type { LocalSession } from "../../loop/local-session.js";
import { resultOfReturn, type Result } from "../../loop/result.js";
import { ControlError, misuse } from "../../model/errors.js";
import type { EventBody } from "../../model/event.js";
import { turnInFlight } from "../../policy/next.js";
import type { Fold } from "../../state/fold.js";
import type { Call } from "../../state/types.js";
import type { Grant } from "../../tools/context.js";
import { GRACE_MS } from "../protocol.js";
import { forbidden } from "./gate.js";

// A client tool runs in a page. The page's claim is the call's dispatch, and its result the outcome.

/** The log names a claim by the hash of its token, so that reading the log gives no power to answer. */
const executorOf = (token: string) => `page-${sha256(token).slice(0, 32)}`;

const holds = (call: Call | undefined, token: string): call is Call =>
  call?.status === "running" && call.dispatch?.executor === executorOf(token);

const policyOf = (fold: Fold, call: Call) => fold.turns.items[call.turn]!.policy!;

/**
 * Decides a waiting call afresh and dispatches it to a page. Undefined means that policy said no.
 * `repeated` means that an earlier request with this token made the dispatch.
 */
export function claim(
  session: LocalSession,
  id: string,
  token: string,
): Promise<{ call: Call; grant: Grant; repeated: boolean } | undefined> {
  const { journal, setup } = session;
  return session.begin.admit(async () => {
    // A page whose reply was lost asks again with the same token, and has not run the call.
    let appended = false;
    while (!appended && !holds(journal.fold.call(id), token)) {
      const call = claimable(journal.fold, id);
      const policy = policyOf(journal.fold, call);
      const { revision } = journal.fold.ledger;
      const prepared = await prepare(setup, journal, policy, call, new AbortController());
      appended = await journal.commit((fold, at) => {
        if (fold.call(id) !== call || fold.ledger.revision !== revision) return [];
        const deadline = at + grantOf(fold, call, policy).timeoutMs + GRACE_MS;
        const events = decisionEvents(fold, policy, call, prepared, at, executorOf(token));
        return events.map((event): EventBody =>
          event.type === "dispatch" ? { ...event, deadline } : event,
        );
      }, true);
    }
    await journal.flush();
    const call = journal.fold.call(id);
    if (!holds(call, token)) return undefined;
    // A claim that is asked for again has only what is left of its time.
    const left = call.dispatch!.deadline! - setup.clock.now();
    if (left <= 0) return undefined;
    const grant = grantOf(journal.fold, call, policyOf(journal.fold, call));
    return {
      call,
      grant: { ...grant, timeoutMs: Math.min(grant.timeoutMs, left) },
      repeated: !appended,
    };
  });
}

function claimable(fold: Fold, id: string): Call {
  const call = fold.call(id);
  if (call?.manifest?.venue !== "client")
    throw forbidden("Only a call to a client tool can be claimed.");
  if (call.status !== "awaiting_handler")
    throw new ControlError(
      "not_pending",
      `This call is not waiting for a handler; it is ${call.status}.`,
    );
  const inFlight = turnInFlight(fold);
  if (inFlight && inFlight.index !== call.turn)
    throw new ControlError("busy", "Another call is running. Claim this one after it.");
  return call;
}

/**
 * Logs the result of a claimed call. Anything forged, repeated, late or too large changes nothing.
 * `following` is logged with it, before the driver can act on the result.
 */
export function deliver(
  session: LocalSession,
  id: string,
  token: string,
  given: unknown,
  following: readonly EventBody[] = [],
): Promise<void> {
  const { journal, setup } = session;
  const claimed = (fold: Fold): Call => {
    const call = fold.call(id);
    if (call?.dispatch?.executor !== executorOf(token))
      throw forbidden("This result is not from the page that holds the call's claim.");
    if (call.status === "running" && setup.clock.now() < call.dispatch.deadline!) return call;
    throw new ControlError(
      "already_decided",
      "This call takes no more results: it was answered, cancelled or ran out of time.",
    );
  };
  return session.begin.admit(async (fold) => {
    const call = claimed(fold);
    const result = await readResult(
      session,
      call,
      grantOf(fold, call, policyOf(fold, call)),
      given,
    );
    await journal.commit(
      (current, at) => [
        ...eventsFor(current, { call: id, result, elapsedMs: at - claimed(current).dispatch!.at }),
        ...following,
      ],
      true,
    );
  });
}

async function readResult(
  { setup }: LocalSession,
  call: Call,
  grant: Grant,
  given: unknown,
): Promise<Result> {
  const {
    status,
    output = null,
    error,
    noEffect,
    cause,
  } = isObject(given) ? given : ({} as Record<string, unknown>);
  if (status === "timeout") return timedOut(grant.timeoutMs);
  if (status === "ok") {
    const json = exactJson(output, grant.maxOutputBytes);
    if (!json.ok)
      throw new ControlError(
        json.tooLarge ? "too_large" : "invalid_argument",
        `The result ${json.problem}.`,
      );
    const tool = setup.registry.lookup(call.manifest!);
    // Without the contract that the turn was pinned to, there is no schema to hold it to.
    if (call.manifest!.outputSchema && !tool?.output) {
      return {
        status: "error",
        error: {
          code: "invalid_output",
          message: "The tool ran, but was removed before its result could be checked.",
        },
      };
    }
    return resultOfReturn(json.value, tool?.output, grant.maxOutputBytes);
  }
  if (
    status !== "error" ||
    !isObject(error) ||
    typeof error.code !== "string" ||
    typeof error.message !== "string"
  ) {
    throw misuse(
      'A result is { status: "ok", output }, { status: "error", error: { code, message } } or { status: "timeout" }.',
    );
  }
  return {
    status,
    error: { code: clip(error.code, 128), message: clip(error.message, 4000) },
    noEffect: noEffect === true || undefined,
    cause: typeof cause === "string" ? clip(cause, 4000) : undefined,
  };
}
