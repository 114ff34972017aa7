import { canonical } from "../json/canonical.js";
import { clip, isObject, own, type Json } from "../json/json.js";
import type { Evidence, Finding } from "../model/decision.js";
import type { ToolManifest } from "../model/manifest.js";
import { inScope, type After, type Rule, type Scope } from "../model/profile.js";
import { quote } from "../model/suggest.js";
import { expressionOf, summaryOf } from "../profile/expressions.js";
import { mayHaveRun, succeeded } from "../state/call.js";
import type { Fold } from "../state/fold.js";
import type { Query } from "../state/ledger.js";
import type { Call } from "../state/types.js";

/** What rules are asked about: a call, or with no tool and no arguments, "done". */
export interface Subject {
  readonly fold: Fold;
  readonly now: number;
  readonly tool?: ToolManifest;
  readonly args?: Json;
}

/** A check that did not hold, and what follows from that. */
export type Objection = Finding & { readonly verdict: "reject" | "ask" | "warn" };

/** How a rule's condition came out. Without `unmet`, it held. */
interface Check {
  readonly unmet?: string;
  readonly call?: Call;
}

/** Applies each rule whose scope and `when` cover the subject. */
export function applyRules(
  rules: readonly Rule[],
  subject: Subject,
): { objections: Objection[]; evidence: Evidence[] } {
  const objections: Objection[] = [];
  const evidence: Evidence[] = [];
  for (const rule of rules) {
    if (subject.tool ? !inScope(rule, subject.tool) : rule.on !== "finish") continue;
    try {
      if (rule.when && !holds(rule, "when", subject)) continue;
      const { unmet, call } = check(rule, subject);
      const about = call && { call: call.id };
      evidence.push({ rule: rule.id, held: !unmet, ...about });
      if (!unmet) continue;
      const reason = rule.reason || `Rule ${quote(rule.id)}: ${unmet}`;
      objections.push({
        verdict: rule.otherwise ?? "reject",
        code: "rule",
        rule: rule.id,
        reason,
        ...about,
      });
    } catch (error) {
      const reason = `Rule ${quote(rule.id)} could not be evaluated: ${clip(summaryOf(error), 300)}. ${rule.reason ?? ""}`;
      evidence.push({ rule: rule.id, held: false });
      objections.push({
        verdict: "reject",
        code: "rule_error",
        rule: rule.id,
        reason: reason.trimEnd(),
      });
    }
  }
  return { objections, evidence };
}

function check(rule: Rule, subject: Subject): Check {
  if (rule.after) return checkAfter(rule, rule.after, subject);
  if (rule.once) {
    const call = latest(rule, rule.once, mayHaveRun, subject);
    return call
      ? {
          call,
          unmet: `${call.tool} may run only once${sameAs(rule.once)}, and an earlier call may have run.`,
        }
      : {};
  }
  if (rule.require)
    return holds(rule, "require", subject) ? {} : { unmet: `this must be true: ${rule.require}` };
  return { unmet: rule.otherwise === "ask" ? "this needs approval." : "this is not allowed." };
}

function checkAfter(rule: Rule, after: After, subject: Subject): Check {
  const { same = [], where, since } = after;
  const wanted = `${describe(after)}${sameAs(same)}`;
  const prior = latest(after, same, succeeded, subject);
  if (!prior) return { unmet: `first make a successful call to ${wanted}.` };

  const { ledger } = subject.fold;
  const change = since && latest(since, same, mayHaveRun, subject);
  if (change && ledger.order(change) >= ledger.order(prior)) {
    return {
      call: change,
      unmet: `${change.tool} may have changed things since. Call ${wanted} again.`,
    };
  }
  if (!where || holds(rule, "where", subject, prior)) return { call: prior };
  return { call: prior, unmet: `the latest call to ${prior.tool} does not satisfy: ${where}` };
}

const sameAs = (keys: readonly string[]) =>
  keys.length > 0 ? ` with the same ${keys.join(" and ")}` : "";

const describe = ({ tools = [], tags = [] }: Scope) =>
  [...tools, ...tags.map((tag) => `a tool tagged ${quote(tag)}`)].join(" or ");

/** The values of some arguments as an index key, or undefined if one is missing. */
function valuesOf(args: Json | undefined, keys: readonly string[]): string | undefined {
  const values = keys.map((key) => (isObject(args) ? own(args, key) : undefined));
  return values.includes(undefined) ? undefined : canonical(values as Json[]);
}

/** Each scope object stands in one place of one rule, so it always means the same query. */
const queries = new WeakMap<Scope, Query>();

function latest(
  scope: Scope,
  keys: readonly string[],
  counts: Query["counts"],
  { fold, args }: Subject,
): Call | undefined {
  const key = valuesOf(args, keys);
  if (key === undefined) throw new Error(`it needs the argument ${keys.join(" and ")}`);
  let query = queries.get(scope);
  if (!query) {
    query = {
      name: JSON.stringify([counts === succeeded, scope.tools, scope.tags, keys]),
      counts,
      key: (call) =>
        call.manifest && inScope(scope, call.manifest) ? valuesOf(call.args, keys) : undefined,
    };
    queries.set(scope, query);
  }
  return fold.ledger.latest(query, key);
}

/** A dispatched call as CEL sees it. A settlement replaces what the outcome said. */
function historyEntry(call: Call): object {
  const { tool, args, manifest, settlement, outcome } = call;
  const settled = settlement && (succeeded(call) ? "ok" : settlement.ran ? "error" : "cancelled");
  const output = (settlement ?? outcome)?.output ?? null;
  return { tool, tags: manifest?.tags ?? [], args, status: settled ?? call.status, output };
}

function holds(
  rule: Rule,
  field: "when" | "require" | "where",
  subject: Subject,
  prior?: Call,
): boolean {
  const { ledger, context } = subject.fold;
  let history: object[] | undefined;
  const result = expressionOf(
    rule,
    field,
  )({
    tool: subject.tool?.id,
    args: subject.args,
    context,
    prior: prior && historyEntry(prior),
    // Getters, so that only an expression that reads history pays for its length, and only once.
    get now() {
      return new Date(subject.now);
    },
    get counts() {
      const counts = new Map(
        Object.entries(ledger.counts).map(([tag, count]) => [tag, BigInt(count)]),
      );
      return Object.assign(counts, { get: (tag: string) => BigInt(own(ledger.counts, tag) ?? 0) });
    },
    get history() {
      return (history ??= ledger.history.map((index) => historyEntry(ledger.calls[index]!)));
    },
  });
  if (typeof result !== "boolean") throw new Error(`its "${field}" did not give true or false`);
  return result;
}
