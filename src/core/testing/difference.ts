import { diffArrays } from "diff";
import { canonical } from "../json/canonical.js";
import { clip, type Json } from "../json/json.js";

const CONTEXT = 3;
const MAX_LINES = 60;
const MAX_WIDTH = 240;
/** Past this many edits a diff is no help, and finding it takes quadratic time. */
const MAX_EDITS = 500;

/** A failed assertion, with the fields from which test runners draw a diff of their own. */
export function mismatch(summary: string, lines: string[], actual: unknown, expected: unknown) {
  const more = lines.length > MAX_LINES ? [`… and ${lines.length - MAX_LINES} more lines`] : [];
  // Names and arguments come from a model, and are about to be printed in a terminal.
  const shown = lines
    .slice(0, MAX_LINES)
    .map((line) => line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD"));
  const message = [summary, "", ...shown, ...more].join("\n");
  return Object.assign(new Error(message), { name: "AssertionError", actual, expected });
}

/** An item on one line: a name as it is, and anything else as JSON with sorted keys. */
export function lineOf(item: Json): string {
  return clip(typeof item === "string" ? item : canonical(item), MAX_WIDTH);
}

/** Two lists as a diff, with long runs of matching items left out. */
export function diffLines<Expected, Actual>(
  expected: readonly Expected[],
  actual: readonly Actual[],
  matches: (expected: Expected, actual: Actual) => boolean,
  show: (item: Expected | Actual) => string,
): string[] {
  const changes = diffArrays<Expected | Actual>([...expected], [...actual], {
    comparator: (left, right) => matches(left as Expected, right as Actual),
    maxEditLength: MAX_EDITS,
  });
  if (!changes) {
    const at = expected.findIndex((item, i) => i >= actual.length || !matches(item, actual[i]!));
    const first = at < 0 ? expected.length : at;
    return [
      `Too many differences to list. The first is at index ${first}:`,
      ...expected.slice(first, first + 1).map((item) => `- ${show(item)}`),
      ...actual.slice(first, first + 1).map((item) => `+ ${show(item)}`),
    ];
  }
  const lines = changes.flatMap(({ added, removed, value }) => {
    const run = value.map((item) => `${added ? "+" : removed ? "-" : " "} ${show(item)}`);
    const hidden = run.length - 2 * CONTEXT;
    if (!added && !removed && hidden > 1) run.splice(CONTEXT, hidden, `  … ${hidden} more`);
    return run;
  });
  return ["- expected", "+ actual", "", ...lines];
}
