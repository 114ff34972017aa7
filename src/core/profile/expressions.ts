import { loadNow } from "#platform";
import type * as Cel from "@marcbachmann/cel-js";
import { ControlError, messageOf } from "../model/errors.js";
import type { Profile, Rule } from "../model/profile.js";
import { suggest } from "../model/suggest.js";
import { child, type Report } from "./shape.js";

/** The variables that an expression may use depend on where it stands. */
const COMMON = {
  context: "dyn",
  now: "google.protobuf.Timestamp",
  counts: "map<string, int>",
  history: "list<dyn>",
};
const OF_CALL = { tool: "string", args: "dyn" };
const OF_WHERE = { prior: "dyn" };

const MAX_RANGE = 100_000;

type Field = "when" | "require" | "where";
export type Expression = (variables: object) => unknown;

let base: Cel.Environment | undefined;
const compiled = new WeakMap<Rule, Partial<Record<Field, Expression>>>();

const sourceOf = (rule: Rule, field: Field) =>
  field === "where" ? rule.after?.where : rule[field];
const fieldsOf = (rule: Rule) =>
  (["when", "require", "where"] as const).filter((field) => sourceOf(rule, field));
const pathOf = (rule: string, field: Field) =>
  `${rule}${field === "where" ? ".after" : ""}.${field}`;

/** `counts.tag` or `counts["tag"]`. Strings and comments match too, so that they are passed over. */
const COUNT =
  /(?<![\w.])counts(?:\.(\w+)\b(?!\s*\()|\[(["'])([^"'\\]*)\2\])|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\/\/.*/g;

/** The tags whose counts a rule reads, each with its expression's path. It needs no CEL library. */
export function countedTags(rule: Rule, path: string): [tag: string, path: string][] {
  return fieldsOf(rule).flatMap((field) =>
    [...sourceOf(rule, field)!.matchAll(COUNT)].flatMap((match): [string, string][] => {
      const tag = match[1] ?? match[3];
      return tag === undefined ? [] : [[tag, pathOf(path, field)]];
    }),
  );
}

function extend({ Environment }: typeof Cel): Cel.Environment {
  const cel = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  // JSON has only doubles, so `args.amount * 2` mixes the two kinds of number.
  const arithmetic: Record<string, (a: number, b: number) => number> = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "%": (a, b) => a % b,
  };
  for (const [sign, apply] of Object.entries(arithmetic)) {
    const mixed = (a: unknown, b: unknown) => apply(Number(a), Number(b));
    cel.registerOperator(`int ${sign} double: double`, mixed);
    cel.registerOperator(`double ${sign} int: double`, mixed);
  }
  return cel
    .registerOperator("double % double: double", arithmetic["%"]!)
    .registerOperator("double == int", (a: number, b: bigint) => a === Number(b))
    .registerFunction("sum(list): double", sum)
    .registerFunction("range(int): list<int>", range)
    .registerFunction("range(double): list<int>", range);
}

function sum(items: unknown[]): number {
  let total = 0;
  for (const item of items) {
    if (typeof item !== "number" && typeof item !== "bigint")
      throw new Error("sum() takes numbers");
    total += Number(item);
  }
  return total;
}

function range(count: number | bigint): bigint[] {
  const length = Number(count);
  if (!Number.isInteger(length) || length < 0 || length > MAX_RANGE) {
    throw new Error(`range() takes a whole number from 0 to ${MAX_RANGE}`);
  }
  return Array.from({ length }, (_, i) => BigInt(i));
}

/** Whether this profile's expressions can be compiled without `loadExpressions`. */
export function expressionsReady(profile: Profile): boolean {
  if (base || !profile.rules?.some((rule) => fieldsOf(rule).length > 0)) return true;
  const library = loadNow("@marcbachmann/cel-js") as typeof Cel | undefined;
  base = library && extend(library);
  return base !== undefined;
}

/** Fetches the CEL library, if this profile needs it and it is not here yet. */
export async function loadExpressions(profile: Profile): Promise<void> {
  if (expressionsReady(profile)) return;
  const library = await import("@marcbachmann/cel-js").catch((cause: unknown) => {
    const message = `The CEL library did not load (${messageOf(cause)}). Check the connection and reload the page.`;
    throw new ControlError("unreachable", message, { cause });
  });
  base ??= extend(library);
}

function variablesOf(rule: Rule, field: Field): Record<string, string> {
  return { ...COMMON, ...(!rule.on && OF_CALL), ...(field === "where" && OF_WHERE) };
}

/** One of a rule's expressions, compiled once. Throws if it is not valid. */
export function expressionOf(rule: Rule, field: Field): Expression {
  let known = compiled.get(rule);
  if (!known) compiled.set(rule, (known = {}));
  if (known[field]) return known[field];

  const cel = base!.clone();
  for (const [variable, type] of Object.entries(variablesOf(rule, field))) {
    cel.registerVariable(variable, type);
  }
  const expression = cel.parse(sourceOf(rule, field)!);
  const { error, type } = expression.check();
  if (error) throw error;
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives a ${type}, not true or false`);
  return (known[field] = expression as Expression);
}

/** The first line of a CEL error. The rest is a picture of the source. */
export const summaryOf = (error: unknown): string => messageOf(error).split("\n")[0]!;

/** Reports bad CEL. In a browser that has not fetched the library, a session's start does. */
export function checkExpressions(profile: Profile, path: string, report: Report): void {
  if (!expressionsReady(profile)) return;
  profile.rules?.forEach((rule, i) => {
    for (const field of fieldsOf(rule)) {
      try {
        expressionOf(rule, field);
      } catch (error) {
        const summary = summaryOf(error);
        const variable = /^Unknown variable: (\w+)/.exec(summary)?.[1];
        const hint = variable
          ? ` ${suggest(variable, Object.keys(variablesOf(rule, field)))}${rule.on ? "" : " A call's arguments are fields of args."}`
          : "";
        const at = pathOf(`${child(path, "rules")}[${i}]`, field);
        report.add(at, `is not valid CEL: ${summary}.${hint}`);
      }
    }
  });
}
