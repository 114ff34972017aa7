import type { ToolManifest } from "../model/manifest.js";
import type { Rule } from "../model/profile.js";
import type { Fold } from "../state/fold.js";

/** Whether a manifest was made up by an import, which knew neither its tags nor its effect. */
export const isSketch = (fold: Fold, tool: ToolManifest): boolean =>
  fold.start?.imported === true && tool.tags.length === 0 && tool.effect === "write";

/** A name, with its dot if it is a field. Strings and comments match too, to be passed over. */
const NAME = /\.?[A-Za-z_]\w*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\/\/.*/g;

interface Needs {
  readonly tags: boolean;
  readonly values: boolean;
  readonly context: boolean;
  readonly time: boolean;
}

const known = new WeakMap<Rule, Needs>();

function needsOf(rule: Rule): Needs {
  let needs = known.get(rule);
  if (needs) return needs;
  const { when, require, after, once } = rule;
  const names = new Set([when, require, after?.where].join("\n").match(NAME));
  const reads = (...wanted: string[]) => wanted.some((name) => names.has(name));
  const field = (name: string) =>
    reads("prior", "history") && reads(`.${name}`, `"${name}"`, `'${name}'`);
  const scopes = [after, after?.since, once && rule];
  needs = {
    tags: scopes.some((scope) => scope?.tags?.length) || reads("counts") || field("tags"),
    values:
      Boolean(once?.length || after?.same?.length) ||
      reads("args", "context") ||
      field("args") ||
      field("output"),
    context: reads("context"),
    time: reads("now"),
  };
  known.set(rule, needs);
  return needs;
}

/** The rules that read something that an imported or redacted log lacks, each with what it is. */
export function blindSpots(
  rules: readonly Rule[],
  { start }: Fold,
  sketchy: boolean,
): Map<Rule, string> {
  const blind = new Map<Rule, string>();
  for (const rule of rules) {
    const { tags, values, context, time } = needsOf(rule);
    if (start?.redactedFrom && values) blind.set(rule, "values that were redacted");
    else if (sketchy && tags) blind.set(rule, "tags, which this import lacks");
    else if (start?.imported && (time || (context && !start.context)))
      blind.set(rule, `the ${time ? "time" : "context"}, which a transcript lacks`);
  }
  return blind;
}
