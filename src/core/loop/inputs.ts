import { sha256 } from "#platform";
import { exactJson } from "../json/bounded.js";
import { sameJson } from "../json/canonical.js";
import { clip, isObject, own, type Json } from "../json/json.js";
import type { DecisionInputs } from "../model/decision.js";
import { ignore, messageOf } from "../model/errors.js";
import { toolRef } from "../model/manifest.js";
import type { Policy } from "../model/profile.js";
import type { ProposedCall } from "../model/proposal.js";
import { quote } from "../model/suggest.js";
import type { Call } from "../state/types.js";
import type { AnyTool } from "../tools/define.js";
import type { Parsed } from "../tools/schema.js";
import { findTool } from "../tools/specs.js";
import { within } from "./deadline.js";
import type { Journal } from "./journal.js";
import { withheld } from "./operator.js";
import type { Constraint, Setup } from "./options.js";

// All that a decision needs from outside the log is gathered here, so that it can be recorded.

/** The installed tool for a call, if it is still as it was when the turn began. */
export function installedTool({ registry }: Setup, { manifest }: Call): AnyTool | undefined {
  const tool = manifest && registry.lookup(manifest);
  return tool && sameJson(tool.manifest, manifest) ? tool : undefined;
}

export interface Gathered {
  readonly args: Json;
  readonly inputs: DecisionInputs;
}

/** Waits for a schema that did not answer at once. */
type Later = (abort: AbortController) => Promise<Gathered>;

/** What a slow schema began as its call was proposed, for the decision that follows to take up. */
const parsing = new WeakMap<ProposedCall, Promise<Parsed>>();

/** What the operator, the registry and the tool's schema say about a call. */
export function gather(setup: Setup, policy: Policy, call: Call): Gathered | Later {
  const { args } = call;
  const manifest = call.manifest ?? findTool(setup.registry.manifests, call.tool);
  const reason = manifest ? withheld(setup, manifest) : undefined;
  if (reason !== undefined) return { args, inputs: { withheld: reason } };
  if (!call.manifest) {
    const hidden = policy.tools.filter((each) => withheld(setup, each) !== undefined).map(toolRef);
    return {
      args,
      inputs: {
        ...(manifest !== undefined && { installed: true }),
        ...(hidden.length > 0 && { hidden }),
      },
    };
  }
  const tool = installedTool(setup, call);
  if (!tool) return { args, inputs: { changed: true } };

  const decided = call.decisions.at(-1)?.seq ?? -1;
  const approval = call.approvals.at(-1);
  const edited = approval?.args !== undefined && approval.seq > decided;
  // Parsed once: a second pass could apply a transform twice, or draw another default.
  if (decided >= 0 && !edited) return { args, inputs: {} };
  const { unreadable } = call.proposed;
  if (unreadable)
    return { args, inputs: { invalid: { code: unreadable.code, message: unreadable.message } } };

  const invalid = (message: string, tooLarge = false): Gathered => ({
    args,
    inputs: {
      invalid: {
        code: tooLarge ? "input_too_large" : "invalid_input",
        message: `The arguments for ${tool.id} are not valid. ${message}`,
      },
    },
  });
  const conclude = (parsed: Parsed): Gathered => {
    if (parsed.problem !== undefined) return invalid(parsed.problem);
    const json = exactJson(parsed.value, policy.profile.maxInputBytes);
    return json.ok
      ? { args: json.value, inputs: {} }
      : invalid(`Their parsed value ${json.problem}.`, json.tooLarge);
  };
  const thrown = (error: unknown) => invalid(`The schema failed: ${clip(messageOf(error), 300)}`);
  try {
    const parsed = (!edited && parsing.get(call.proposed)) || tool.input.parse(withSeed(call));
    if (!("then" in parsed)) return conclude(parsed);
    parsed.then(ignore, ignore);
    if (!edited) parsing.set(call.proposed, parsed);
    return (abort) => {
      parsing.delete(call.proposed);
      return within(setup.clock, policy.profile.timeoutMs, abort, () => parsed).then(
        conclude,
        thrown,
      );
    };
  } catch (error) {
    return thrown(error);
  }
}

/** Fills in a missing seed, so that the one that is used is in the logged arguments. */
function withSeed({ id, args, manifest }: Call): Json {
  const { seedParam, defaultSeed } = manifest?.rng ?? {};
  if (seedParam === undefined || !isObject(args) || own(args, seedParam) != null) return args;
  return { ...args, [seedParam]: defaultSeed ?? Number.parseInt(sha256(id).slice(0, 7), 16) };
}

/** The objections of the user's constraints, in order, up to the first rejection. */
export async function askConstraints(
  setup: Setup,
  journal: Journal,
  { profile }: Policy,
  call: Call,
  args: Json,
  abort: AbortController,
): Promise<NonNullable<DecisionInputs["constraints"]>> {
  const objections = [];
  const subject = {
    id: call.id,
    tool: call.manifest!,
    args,
    state: journal.state,
    signal: abort.signal,
  };
  for (const [name, constraint] of Object.entries(setup.constraints ?? {})) {
    if (abort.signal.aborted) break;
    const objection = await within(setup.clock, profile.timeoutMs, abort, () => constraint(subject))
      .then(readAnswer)
      .catch((error: unknown) => {
        // The exception may hold secrets, so it goes to the developer and not to the model.
        console.error(`toolcallcontrol: the constraint ${quote(name)} failed.`, error);
        return {
          verdict: "reject" as const,
          reason: `The check ${quote(name)} could not be completed.`,
        };
      });
    if (objection) objections.push({ name, ...objection });
    if (objection?.verdict === "reject") break;
  }
  return objections;
}

function readAnswer(answer: Awaited<ReturnType<Constraint>>) {
  if (answer === undefined || answer === null) return undefined;
  const { verdict, reason } =
    typeof answer === "string" ? { verdict: "reject" as const, reason: answer } : answer;
  if (["reject", "ask", "warn"].includes(verdict) && typeof reason === "string")
    return { verdict, reason: clip(reason, 2000) };
  throw new Error("A constraint returns nothing, a reason, or { verdict, reason }.");
}
