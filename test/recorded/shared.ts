import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, test } from "vitest";

/** Public recordings that are not part of this repository. CONTRIBUTING.md says what they are. */
const folder = process.env.TCC_RECORDINGS ?? resolve(import.meta.dirname, "../../../shared");

export const sharedPath = (path) => resolve(folder, path);
export const readShared = (path) => readFileSync(sharedPath(path), "utf8");
export const readJson = (path) => JSON.parse(readShared(path));
export const readJsonLines = (path) =>
  readShared(path)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A suite that needs the recordings. Without them its body never runs, and it says so. */
export function describeRecorded(name, body) {
  if (existsSync(sharedPath("data"))) return describe(name, body);
  console.warn(`Skipped "${name}": there are no recordings in ${folder}.`);
  return test.skip(name);
}
