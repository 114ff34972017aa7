import { createReadStream } from "node:fs";
import { fold } from "toolcallcontrol";
import { readSessions } from "toolcallcontrol/audit";
import { expect, test } from "vitest";
import { describeRecorded, readJson, readJsonLines, sharedPath } from "./shared.js";

describeRecorded("importing recorded transcripts", () => {
  test.each([
    ["airline", 120, 678],
    ["retail", 60, 468],
  ])("%s keeps every call with its own result", async (domain, sessions, total) => {
    const name = `data/transcripts/${domain}/transcripts.jsonl`;
    const tools = readJson(`data/transcripts/${domain}/tools.json`);
    const isError = (text) => text.startsWith("Error");
    const originals = readJsonLines(name);
    const counts = [];
    const chunks = createReadStream(sharedPath(name), "utf8");
    for await (const { id, line, events } of readSessions(chunks, { name, tools, isError })) {
      const { messages, id: ownId } = originals[line - 1];
      // In these recordings a message has one call, and its result is the next message.
      const expected = messages.flatMap(({ tool_calls }, i) =>
        (tool_calls ?? []).map(({ function: call }) => {
          const text = messages[i + 1].content;
          const answer = isError(text)
            ? { ok: false, error: { code: "tool_refused", message: text } }
            : { ok: true, output: /^[[{]/.test(text) ? JSON.parse(text) : text };
          return [call.name, JSON.parse(call.arguments), answer];
        }),
      );
      const { calls } = fold(events);
      expect(id).toBe(ownId);
      expect(calls.map(({ manifest, args, answer }) => [manifest.id, args, answer])).toEqual(
        expected,
      );
      counts.push(calls.length);
    }
    expect([counts.length, counts.reduce((a, b) => a + b)]).toEqual([sessions, total]);
  });
});
