import { importTranscript, readSessions, redact, replay, verify } from "toolcallcontrol/audit";
import { expect, test } from "vitest";

const events = importTranscript([{ role: "user", content: "Hello" }]);
const { seq, hash } = events.at(-1);

test.each([
  ["verify takes an object", () => verify(events.slice(0, -1), hash)],
  ['verify has no option "seq"', () => verify(events.slice(0, -1), { seq, hash })],
  ['replay has no option "tools"', () => replay(events, { tools: [] })],
  ['Did you mean "id"', () => redact(events, { ID: "copy" })],
  ['Did you mean "isError"', () => importTranscript([], { is_error: () => true })],
  ['Did you mean "tools"', () => readSessions(["[]"], { name: "a", tool: [] }).next()],
])("an option that would be lost is refused: %s", async (message, run) => {
  await expect(async () => run()).rejects.toThrow(message);
});
