import { beforeAll, expect, test } from "vitest";
import { entries } from "../../scripts/source-aliases.js";
import { publicTypes } from "./declarations.js";
import { recorded, surface } from "./surface.js";

let types, current;
beforeAll(() => {
  types = publicTypes();
  current = surface(types);
});

const without = (lines, others) => lines.filter((line) => !others.includes(line));
const names = (items) => items.map(({ name }) => name);

test("nothing in the public API was removed or changed", () => {
  expect(
    without(recorded(), current),
    "Users rely on these. Restore them; or, if all code that used them still works, delete their lines from test/fixtures/public-api.txt",
  ).toEqual([]);
});

test("every addition to the public API is recorded", () => {
  expect(
    without(current, recorded()),
    "These are new, and cannot be taken back once released. To keep them, run: node --import tsx test/api/record.ts",
  ).toEqual([]);
});

test.each(entries)("%s has the values that it declares", async (entry, file) => {
  const declared = types.exported.filter((each) => each.entry === entry && each.kind === "value");
  expect(Object.keys(await import(file)).sort()).toEqual(names(declared).sort());
});

test("every export has JSDoc, and every value an example", () => {
  const lacking = ({ doc, kind }) => !doc || (kind === "value" && !doc.includes("@example"));
  expect(names(types.exported.filter(lacking))).toEqual([]);
});

test("no public type has an any, or leads to an internal class", () => {
  expect(names(types.declarations.filter(({ hasAny }) => hasAny))).toEqual([]);
  const classes = names(types.declarations.filter(({ isClass }) => isClass));
  // The SQL stores inherit the methods of EventLog from it, and nothing else.
  expect(without(classes, names(types.exported))).toEqual(["DatabaseEventLog"]);
});
