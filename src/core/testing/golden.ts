import { sameJson } from "../json/canonical.js";
import { isObject, type Json } from "../json/json.js";
import type { Call, SessionState } from "../state/types.js";
import { diffLines, lineOf, mismatch } from "./difference.js";
import { stateOf, type SessionLike } from "./subject.js";

/** What `assertGoldenPath` leaves out of its comparison, or adds to it. */
export interface GoldenOptions {
  /** Top-level arguments that may differ, such as a timestamp, or true for all of them. */
  readonly ignoreArgs?: true | readonly string[];
  /** Compare what the tools returned as well. */
  readonly outputs?: boolean;
}

/** A call, a refusal of "done", or the end of a turn. */
type Waypoint = {
  readonly what: string;
  readonly result: string;
  readonly args?: Json;
  readonly output?: Json;
};

const words = (...parts: (string | undefined | false)[]) =>
  [...new Set(parts.filter(Boolean))].join(" ");

function waypointOf(call: Call, { ignoreArgs = [], outputs }: GoldenOptions): Waypoint {
  const { tool, args, status, answer, decisions, approvals } = call;
  const approved = approvals.some((approval) => approval.approved) && "(approved)";
  const code = answer?.ok === false && answer.error.code;
  const kept = (key: string) => ignoreArgs !== true && !ignoreArgs.includes(key);
  return {
    what: tool,
    ...(ignoreArgs !== true && {
      args: isObject(args)
        ? Object.fromEntries(Object.entries(args).filter(([k]) => kept(k)))
        : args,
    }),
    result: words(status, code, decisions.at(-1)?.rule, approved),
    ...(outputs && answer?.ok && { output: answer.output }),
  };
}

function pathOf({ turns, steps, calls }: SessionState, options: GoldenOptions): Waypoint[] {
  const byTurn = turns.map((): Waypoint[] => []);
  for (const { turn, firstCall, proposal, decision } of steps) {
    const path = byTurn[turn]!;
    for (const call of calls.slice(firstCall, firstCall + proposal.calls.length)) {
      path.push(waypointOf(call, options));
    }
    if (decision?.verdict === "reject") {
      path.push({ what: "(finish)", result: words("rejected", decision.code, decision.rule) });
    }
  }
  return turns.flatMap(({ index, end }) => [
    ...byTurn[index]!,
    { what: "(turn)", result: end ? words(end.status, end.reason) : "open" },
  ]);
}

const show = ({ what, args, result, output }: Waypoint): string =>
  `${what}${args === undefined ? "" : ` ${lineOf(args)}`} -> ${result}` +
  (output === undefined ? "" : ` ${lineOf(output)}`);

/**
 * Asserts that a session took the same path as a stored one: the same calls with the same
 * arguments, verdicts and statuses, and turns that ended the same way. Ids, times, the model's
 * wording and how calls were grouped into steps may differ.
 *
 * @example
 * assertGoldenPath(session, storedEvents, { ignoreArgs: ["note"] });
 */
export function assertGoldenPath(
  session: SessionLike,
  golden: SessionLike,
  options: GoldenOptions = {},
): void {
  const actual = pathOf(stateOf(session), options);
  const expected = pathOf(stateOf(golden), options);
  if (sameJson(actual, expected)) return;
  const lines = diffLines(expected, actual, sameJson, show);
  throw mismatch("The session left the golden path.", lines, actual, expected);
}
