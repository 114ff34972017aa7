// A setup file: after each test, every log that a real runner wrote in it must replay.
import { afterEach, beforeEach } from "vitest";
import { record } from "./recorder.js";
import { assertReplays } from "./replays.js";

const written = new Set();
let forged = false;
record({ onWrite: (events) => written.add(events) });

/** For a test that has a runner go on from events that were made up on purpose. */
export const skipReplay = () => void (forged = true);

/** The logs that will be replayed when this test ends, as they would be read back from a store. */
export const writtenLogs = () => JSON.parse(JSON.stringify([...written]));

beforeEach(() => void (forged = false));

afterEach(async () => {
  const logs = forged ? [] : writtenLogs();
  written.clear();
  await assertReplays(logs);
});
