import { OpenAIProposer } from "toolcallcontrol/openai";
import { expect, test } from "vitest";
import { body, chatServer, frames, text } from "../support/chat-server.js";
import { describeRecorded, readJson, readJsonLines, readShared } from "./shared.js";

const pathOf = (entry) => `data/provider-streams/${entry.file}`;

function replay(entry) {
  if (entry.framing === "jsonl") return frames(readJsonLines(pathOf(entry)));
  const type = entry.framing === "sse" ? "text/event-stream" : "application/json";
  return body(readShared(pathOf(entry)), entry.status, { "content-type": type });
}

/** Read from the recording without the code under test. */
function recordedParts(entry) {
  const raw = readShared(pathOf(entry));
  const payloads = entry.stream ? raw.match(/\{.*\}/g) : [raw];
  return payloads
    .flatMap((item) => JSON.parse(item).choices ?? [])
    .map((c) => c.delta ?? c.message);
}

describeRecorded("recorded Chat Completions replies", () => {
  const entries = readJson("data/provider-streams/expected.json").filter(
    (entry) => entry.format === "openai-chat",
  );
  test("there are 58", () => expect(entries).toHaveLength(58));

  test.each(entries)("$file", async (entry) => {
    const { client, requests } = await chatServer([replay(entry), text("ok")], { echo: false });
    const proposer = new OpenAIProposer({
      client,
      model: "m",
      stream: entry.stream,
      maxRetries: 0,
    });
    const messages = [{ role: "user", content: [{ type: "text", text: "Go." }] }];
    let draft = "";
    const signal = new AbortController().signal;
    const ask = () =>
      proposer.propose({ messages, tools: [], signal, onDelta: (t) => (draft += t) });

    if (entry.error) {
      const message = expect.stringContaining(entry.error);
      await expect(ask()).rejects.toMatchObject({ code: "invalid_tool_call", message });
      return;
    }
    const proposal = await ask();
    const calls = proposal.calls ?? [];
    expect(proposal.text ?? "").toBe(entry.text);
    expect(draft).toBe(entry.stream ? entry.text : "");
    expect(proposal.truncated).toBeUndefined();
    expect(calls.map((call) => [call.tool, JSON.parse(call.args || "{}")])).toEqual(
      entry.toolCalls.map((call) => [call.name, call.arguments]),
    );

    // The reply makes a valid next request, which carries its reasoning and its ids.
    const logged = calls.map((call, n) => ({ ...call, id: `c${n}`, args: {} }));
    messages.push({ role: "assistant", ...JSON.parse(JSON.stringify(proposal)), calls: logged });
    for (const { id } of logged) messages.push({ role: "tool", call: id, ok: true, content: "1" });
    await ask();
    const echoed = requests[1].messages[1];
    const parts = recordedParts(entry);
    for (const field of ["reasoning", "reasoning_content", "thought_signature"]) {
      const pieces = parts.map((part) => part[field]).filter((piece) => piece != null);
      expect(echoed[field]).toBe(pieces.length > 0 ? pieces.join("") : undefined);
    }
    expect(echoed.extra_content).toEqual(parts[0].extra_content);
    expect((echoed.tool_calls ?? []).map((call) => call.id)).toEqual(
      entry.toolCalls.map((call) => call.id || expect.stringMatching(/^[a-z0-9]{9}$/)),
    );
  });
});
