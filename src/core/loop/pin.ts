import { clip, own } from "../json/json.js";
import { ControlError, messageOf } from "../model/errors.js";
import type { EventBody } from "../model/event.js";
import { matchesTool, toolRef, type ToolManifest } from "../model/manifest.js";
import { PROFILE_DEFAULTS, type Policy, type Profile, type Route } from "../model/profile.js";
import { textOf } from "../model/proposal.js";
import { listOf, quote, suggest } from "../model/suggest.js";
import { AGGREGATORS } from "../policy/consensus.js";
import { resolvePolicy } from "../policy/resolve.js";
import { checkExpressions, loadExpressions } from "../profile/expressions.js";
import { child, Report } from "../profile/shape.js";
import type { Fold } from "../state/fold.js";
import type { Turn } from "../state/types.js";
import { within } from "./deadline.js";
import { withheld } from "./operator.js";
import type { Setup } from "./options.js";

const BUILT_IN: Profile = Object.freeze({ tools: Object.freeze(["*"]) });

/** Whether a session's profile is yet to be chosen from its first message. */
export function needsClassifying({ routing, classifier }: Setup, fold: Fold): boolean {
  return (
    Boolean(routing && classifier) && fold.start?.profile === undefined && !fold.classification
  );
}

/** The route of a session: the profile that it named, or was routed to, or the only one there is. */
export function routeOf(
  { routing, registry }: Setup,
  named: string | undefined,
  routed?: Route,
): Route {
  if (named !== undefined) return { profile: named };
  const route = routed ?? routing?.fallback;
  if (route) return route;
  const names = [...registry.profiles.keys()];
  if (names.length === 1) return { profile: names[0]! };
  if (names.length === 0 || names.includes("default")) return { profile: "default" };
  throw new ControlError(
    "unknown_profile",
    `Name a profile in createSession({ profile }), or give the runner a routing. Profiles: ${listOf(names)}.`,
  );
}

/** The last policy made from each profile, since most sessions of a runner share one. */
const resolved = new WeakMap<
  Profile,
  { installed: readonly ToolManifest[]; key: string; instructions?: string; policy: Policy }
>();

/** The policy that a route gives now. With `starting`, it insists on every tool that is named. */
export async function currentPolicy(
  setup: Setup,
  route: Route,
  instructions: string | undefined,
  starting: boolean,
): Promise<Policy> {
  const { profiles, manifests: installed } = setup.registry;
  const name = route.profile;
  const profile =
    profiles.get(name) ?? (profiles.size === 0 && name === "default" ? BUILT_IN : undefined);
  if (!profile)
    throw new ControlError(
      "unknown_profile",
      `There is no profile ${quote(name)}. ${suggest(name, profiles.keys())}`,
    );
  if (starting) assertAvailable(setup, name, profile, true);

  const key = JSON.stringify([name, route.traceRequirements]);
  const last = resolved.get(profile);
  let policy =
    last?.installed === installed && last.key === key && last.instructions === instructions
      ? last.policy
      : undefined;
  const report = new Report();
  const path = child("profiles", name);
  if (!policy) {
    assertAvailable(setup, name, profile, false);
    await loadExpressions(profile);
    checkExpressions(profile, path, report);
    policy = resolvePolicy(name, profile, installed, {
      traceRequirements: route.traceRequirements,
      instructions,
    });
  }
  const { aggregate } = policy.profile;
  if (!own(AGGREGATORS, aggregate) && !own(setup.aggregators, aggregate)) {
    const hint = suggest(aggregate, Object.keys({ ...AGGREGATORS, ...setup.aggregators }));
    report.add(
      child(path, "aggregate"),
      `the runner has no aggregator ${quote(aggregate)}. ${hint}`,
    );
  }
  report.assert("The policy");
  resolved.set(profile, { installed, key, instructions, policy });
  return policy;
}

/** The policy for a session's next turn. */
export function nextPolicy(setup: Setup, { start, classification, policy }: Fold): Promise<Policy> {
  return currentPolicy(
    setup,
    routeOf(setup, start?.profile, classification),
    start?.instructions,
    classification !== undefined && (policy?.seq ?? -1) < classification.seq,
  );
}

/** A tool may go or be withheld once a session has started, but its name may never be ambiguous. */
function assertAvailable(setup: Setup, name: string, profile: Profile, starting: boolean): void {
  for (const entry of profile.tools) {
    if (entry.includes("*")) continue;
    const tools = setup.registry.manifests.filter((tool) => matchesTool(entry, tool));
    const names = `The profile ${quote(name)} names ${entry}, which`;
    if (tools.length === 0 && starting)
      throw new ControlError(
        "unknown_tool",
        `${names} is not installed. Register it, or take it out of the profile.`,
      );
    if (tools.length > 1)
      throw new ControlError(
        "invalid_profile",
        `${names} has several versions. Name one: ${listOf(tools.map(toolRef))}.`,
      );
    const reason = starting ? withheld(setup, tools[0]!) : undefined;
    if (reason !== undefined)
      throw new ControlError(
        "operator_not_approved",
        `${names} is withheld by the operator: ${reason}`,
      );
  }
}

/** Asks the classifier. Whatever goes wrong takes the fallback route, and the event says why. */
export async function classify(
  setup: Setup,
  fold: Fold,
  { content }: Turn,
  abort: AbortController,
): Promise<EventBody<"classification">> {
  const { labels: routes, fallback } = setup.routing!;
  const labels = Object.entries(routes).map(([label, { profile }]) => ({
    label,
    description: setup.registry.profiles.get(profile)?.description,
  }));
  const type = "classification";
  try {
    const request = {
      text: textOf(content),
      content,
      context: fold.context,
      labels,
      signal: abort.signal,
    };
    const answer = await within(setup.clock, PROFILE_DEFAULTS.timeoutMs, abort, () =>
      setup.classifier!.classify(request),
    );
    if (typeof answer?.label !== "string") throw new Error("it gave no label");
    const label = clip(answer.label, 200);
    const confidence = Number.isFinite(answer.confidence)
      ? Math.min(1, Math.max(0, answer.confidence!))
      : undefined;
    const route = own(routes, answer.label);
    return route
      ? { type, label, confidence, ...route }
      : {
          type,
          label,
          confidence,
          ...fallback,
          fallback: `The label ${quote(label)} has no route.`,
        };
  } catch (error) {
    return { type, ...fallback, fallback: `The classifier failed: ${messageOf(error)}` };
  }
}
