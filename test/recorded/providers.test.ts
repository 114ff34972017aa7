import { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { OpenAIProposer } from "toolcallcontrol/openai";
import { describe, expect, test } from "vitest";
import { anthropic } from "../providers/anthropic-dialect.js";
import { endpoint, events } from "../providers/endpoint.js";
import { responses } from "../providers/responses-dialect.js";
import { body, chatServer, text } from "../support/chat-server.js";
import { describeRecorded, readJson, readJsonLines, readShared } from "./shared.js";

/** The finished items of a Responses recording, read without the code under test. */
function itemsIn(raw, stream) {
  if (!stream) return JSON.parse(raw).output;
  const all = raw.match(/\{.*\}/g).map((line) => JSON.parse(line));
  return all.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
}

describeRecorded("recorded Responses and Messages replies", () => {
  describe.each([
    ["openai-responses", 35, responses],
    ["anthropic-messages", 55, anthropic],
  ])("%s", (format, count, api) => {
    const entries = readJson("data/provider-streams/expected.json").filter(
      (entry) => entry.format === format,
    );
    test(`there are ${count}`, () => expect(entries).toHaveLength(count));

    test.each(entries)("$file", async ({ file, framing, stream, ...expected }) => {
      const path = `data/provider-streams/${file}`;
      const type = stream ? "text/event-stream" : "application/json";
      const replay =
        framing === "jsonl"
          ? events(readJsonLines(path))
          : body(readShared(path), 200, { "content-type": type });
      const { client, requests, issued } = await endpoint(api, [replay, api.reply(["ok"])]);
      const proposer = api.proposer({ client, stream, maxRetries: 0 });
      const session = await new LoopRunner({
        registry: new ToolRegistry(),
        proposer,
      }).createSession();
      const drafts = new Set([""]);
      session.subscribe(() => drafts.add(session.state.draft));
      if (api === responses) issued.push(...itemsIn(readShared(path), stream).map(asEchoed));

      expect((await session.send("Go.")).status).toBe("done");
      const proposal = (await session.events()).find((event) => event.type === "proposal");
      expect(proposal.text ?? "").toBe(expected.text);
      expect(proposal.calls.map(({ tool, args }) => [tool, args])).toEqual(
        expected.toolCalls.map((call) => [call.name, call.arguments]),
      );
      expect(drafts).toContain(stream ? expected.text : "");

      // The reply makes a valid next request, which carries its ids and its readable reasoning.
      expect((await session.send("Go on.")).status).toBe("done");
      const next = JSON.stringify(requests.at(-1));
      for (const { id } of expected.toolCalls) expect(next).toContain(id);
      for (const item of issued.filter((item) => item.encrypted_content)) {
        expect(next).toContain(item.encrypted_content);
      }
    });
  });

  describe("the 71 tools of GitHub's MCP server", () => {
    const { tools } = readJson("data/tool-schemas/github-mcp-tools.json");
    const registry = new ToolRegistry({
      tools: tools.map(({ name, description, inputSchema }) =>
        defineTool({ id: name, description, input: inputSchema, venue: "server" }),
      ),
    });
    const schemas = Object.fromEntries(tools.map((tool) => [tool.name, tool.inputSchema]));
    const byName = (list, key) => Object.fromEntries(list.map((tool) => [tool.name, tool[key]]));
    async function offer(proposer) {
      const session = await new LoopRunner({ registry, proposer }).createSession();
      expect((await session.send("Go.")).status).toBe("done");
    }

    test("registry.specs declares each with its own schema, in every format", () => {
      expect(tools).toHaveLength(71);
      const declared = registry.specs({ format: "anthropic" });
      const functions = registry.specs({ format: "openai" }).map((spec) => spec.function);
      expect([
        ...anthropic.faults(
          {
            tools: declared,
            max_tokens: 1,
            messages: [{ role: "user", content: [{ type: "text", text: "Go." }] }],
          },
          [],
        ),
      ]).toEqual([]);
      expect(byName(declared, "input_schema")).toEqual(schemas);
      expect(byName(functions, "parameters")).toEqual(schemas);
      expect(byName(registry.specs({ format: "mcp" }), "inputSchema")).toEqual(schemas);
    });

    test.each([
      ["input_schema", anthropic],
      ["parameters", responses],
    ])("an endpoint accepts each as %s", async (key, api) => {
      const { client, requests } = await endpoint(api, [api.reply(["ok"])]);
      await offer(api.proposer({ client }));
      expect(byName(requests[0].tools, key)).toEqual(schemas);
    });

    test.each([false, true])(
      "both OpenAI APIs accept the same, with strict: %s",
      async (strict) => {
        const chat = await chatServer([text("ok")]);
        const other = await endpoint(responses, [responses.reply(["ok"])]);
        await offer(new OpenAIProposer({ client: chat.client, model: "scripted", strict }));
        await offer(responses.proposer({ client: other.client, strict }));
        const sent = other.requests[0].tools;
        expect(sent).toHaveLength(71);
        expect(sent.some((tool) => tool.strict)).toBe(strict);
        expect(sent).toEqual(
          chat.requests[0].tools.map(({ type, function: f }) => ({ type, ...f })),
        );
      },
    );
  });
});

/** Arguments go back as the log holds them, without their spacing, and log probabilities stay out. */
function asEchoed(item) {
  if (item.type === "function_call")
    return { ...item, arguments: JSON.stringify(JSON.parse(item.arguments)) };
  if (item.type !== "message") return item;
  return {
    ...item,
    content: item.content.map(({ type, text, annotations }) => ({ type, text, annotations })),
  };
}
