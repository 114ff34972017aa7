import { isObject } from "../json/json.js";
import { MAX_TIMEOUT_MS } from "../model/clock.js";
import { normalHost } from "../model/hosts.js";
import type { Profile, ResolvedProfile, Route, Routing, Rule } from "../model/profile.js";
import { quote, suggest } from "../model/suggest.js";
import { checkExpressions } from "./expressions.js";
import {
  child,
  list,
  map,
  must,
  name,
  oneOf,
  record,
  text,
  whole,
  type Report,
  type Shape,
} from "./shape.js";

const MAX_BYTES = 64 * 1024 * 1024;

const patterns = list(
  must(
    "a tool id, id@version or a pattern with *",
    (value) => typeof value === "string" && /^[\w.*-]{1,128}(@[\w.*+-]{1,64})?$/.test(value),
  ),
);
export const host = must(
  'a host name such as "api.example.com", with no scheme, port, path or *',
  (value) => typeof value === "string" && normalHost(value) !== undefined,
);
const expression = must(
  'CEL as text, such as "args.amount <= 100"',
  (value) => typeof value === "string" && value !== "" && value.isWellFormed(),
);
const scope = { tools: patterns, tags: list(name) };

const rule = record(
  {
    id: name,
    ...scope,
    on: oneOf("finish"),
    when: expression,
    after: record({ ...scope, same: list(name), where: expression, since: record(scope) }),
    once: list(name),
    require: expression,
    otherwise: oneOf("reject", "ask", "warn"),
    reason: text,
  },
  "id",
);

const fields: Record<keyof ResolvedProfile, Shape> = {
  name: text,
  description: text,
  labels: list(name),
  instructions: text,
  tools: patterns,
  traceRequirements: map(whole(0)),
  maxRefusedFinishes: whole(1),
  toolQuotas: map(whole(0)),
  maxSteps: whole(1),
  maxCalls: whole(1),
  maxTokens: whole(1),
  maxCallsPerStep: whole(1),
  timeoutMs: whole(1, MAX_TIMEOUT_MS),
  maxInputBytes: whole(2, MAX_BYTES),
  maxOutputBytes: whole(4, MAX_BYTES),
  repeats: oneOf("changed", "never", "allow"),
  proposalN: whole(1, 64),
  aggregate: name,
  minAgreement: whole(1),
  maxRetriesOnNoConsensus: whole(0),
  capabilities: list(name),
  allowedHosts: list(host),
  rules: list(rule),
};
const profileShape = record(fields, "tools");

const route = record({ profile: name, traceRequirements: map(whole(0)) }, "profile");
const routingShape = record({ labels: map(route), fallback: route }, "labels", "fallback");

/** A checked, frozen copy of a profile, or undefined if its shape is wrong. */
export function readProfile(value: unknown, path: string, report: Report): Profile | undefined {
  const known = report.issues.length;
  const profile = profileShape(value, path, report) as Profile;
  if (report.issues.length > known || !isObject(value)) return undefined;

  if ((profile.minAgreement ?? 1) > (profile.proposalN ?? 1)) {
    report.add(
      child(path, report.key("minAgreement")),
      `is more than ${report.key("proposalN")}, so the samples could never agree.`,
    );
  }
  const ids = new Set<string>();
  profile.rules?.forEach((each, i) => {
    const at = `${child(path, "rules")}[${i}]`;
    if (ids.has(each.id)) report.add(`${at}.id`, `another rule has the id ${quote(each.id)}.`);
    ids.add(each.id);
    checkRule(each, at, report);
  });
  checkExpressions(profile, path, report);
  return profile;
}

function checkRule(rule: Rule, path: string, report: Report): void {
  const empty = (set: Pick<Rule, "tools" | "tags">) => !set.tools?.length && !set.tags?.length;
  const needsScope = 'needs "tools" or "tags".';
  if ([rule.after, rule.once, rule.require].filter(Boolean).length > 1) {
    report.add(path, 'has more than one of "after", "once" and "require". Make each a rule.');
  }
  if (rule.after && empty(rule.after)) report.add(`${path}.after`, needsScope);
  if (rule.after?.since && empty(rule.after.since)) report.add(`${path}.after.since`, needsScope);
  if (!rule.on) {
    if (empty(rule)) report.add(path, 'needs a scope: "tools", "tags" or "on": "finish".');
    return;
  }
  if (rule.tools || rule.tags)
    report.add(path, 'a finish rule has no "tools" or "tags" of its own.');
  if (rule.once) report.add(`${path}.once`, "needs arguments, and finishing has none.");
  if (rule.after?.same)
    report.add(`${path}.after.same`, "needs arguments, and finishing has none.");
  if (rule.otherwise === "ask") {
    report.add(`${path}.otherwise`, 'only a call can be approved. Use "reject" or "warn".');
  }
}

/** Each route of a table, with its path. */
export function routesOf(routing: Routing, path: string): [Route, string][] {
  const labelled = Object.entries(routing.labels).map(([label, each]): [Route, string] => [
    each,
    child(child(path, "labels"), label),
  ]);
  return [...labelled, [routing.fallback, child(path, "fallback")]];
}

/** A checked, frozen copy of a routing table, or undefined if its shape is wrong. */
export function readRouting(
  value: unknown,
  profiles: readonly string[],
  path: string,
  report: Report,
): Routing | undefined {
  const known = report.issues.length;
  const routing = routingShape(value, path, report) as Routing;
  if (report.issues.length > known || !isObject(value)) return undefined;
  for (const [{ profile }, at] of routesOf(routing, path)) {
    if (profiles.includes(profile)) continue;
    report.add(
      `${at}.profile`,
      `there is no profile ${quote(profile)}. ${suggest(profile, profiles)}`,
    );
  }
  return routing;
}
