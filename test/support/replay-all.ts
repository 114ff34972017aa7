// A setup file: after each test, every log that a real runner wrote in it must replay.
import { afterEach, beforeEach, expect } from "vitest";
import { Journal } from "../../src/core/loop/journal.js";
import { Fold } from "../../src/core/state/fold.js";

// Every runner writes through a journal, whatever its store. A journal's fold is given exactly the
// events that the store took, with those that others appended, and is replaced if a tail is lost.
const seen = new WeakMap();
const written = new Set();
let forged = false;

/** For a test that has a runner go on from events that were made up on purpose. */
export const skipReplay = () => void (forged = true);

const { apply } = Fold.prototype;
Fold.prototype.apply = function (event) {
  apply.call(this, event);
  if (!seen.has(this)) seen.set(this, []);
  seen.get(this).push(event);
};

const { commit } = Journal.prototype;
Journal.prototype.commit = function (build, ...rest) {
  return commit.call(this, (fold, at) => (written.add(fold), build(fold, at)), ...rest);
};

/** The logs that will be replayed when this test ends, as they would be read back from a store. */
export const writtenLogs = () =>
  [...written].map((fold) => JSON.parse(JSON.stringify(seen.get(fold) ?? [])));

beforeEach(() => void (forged = false));

afterEach(async () => {
  const logs = forged ? [] : writtenLogs();
  written.clear();
  for (const events of logs) {
    // Loaded late, so that a test can still mock what the evaluator imports.
    const { replay } = await import("../../src/core/audit/replay.js");
    const { divergence } = await replay(events);
    expect(divergence, `the replay of session ${events[0]?.session}`).toBeUndefined();
  }
});
