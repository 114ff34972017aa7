import fc from "fast-check";
import { fold, ToolRegistry } from "toolcallcontrol";
import { importTranscript } from "toolcallcontrol/audit";
import { expect, test } from "vitest";
import { readChain } from "../../src/core/log/chain.js";
import { tool } from "../support/agent.js";

const user = (content) => ({ role: "user", content });
const says = (content) => ({ role: "assistant", content });
const asks = (...list) => ({
  role: "assistant",
  content: null,
  tool_calls: list.map(([id, name = "look", args = "{}"]) => ({
    id,
    type: "function",
    function: { name, arguments: args },
  })),
});
const result = (id, content) => ({ role: "tool", tool_call_id: id, content });

/** The state after an import, read back from its lines so that the chain is checked too. */
function imported(messages, options?) {
  const events = importTranscript(messages, options);
  const lines = events.map((event) => JSON.stringify(event));
  expect(readChain(events[0].session, lines)).toEqual(events);
  return fold(events);
}
const answers = (...args) =>
  imported(...args).calls.map(({ answer, status }) => (answer.ok ? answer.output : status));

test("one conversation gives the same events in either provider's format", () => {
  const url = "data:image/png;base64,AAAA";
  const source = { type: "base64", media_type: "image/png", data: "AAAA" };
  const text = (words) => ({ type: "text", text: words });
  const openai = [
    { role: "system", content: "Be brief." },
    user([text("This one"), { type: "image_url", image_url: { url } }]),
    asks(["a", "look", '{"id":1}'], ["b", "refund"]),
    result("b", "Error: no"),
    result("a", '{"paid":true}'),
    user("Well?"),
    says("Sorry."),
  ];
  const anthropic = [
    { role: "developer", content: [text("Be brief.")] },
    user([text("This one"), { type: "image", source }]),
    says([
      { type: "thinking", thinking: "Hm." },
      { type: "tool_use", id: "x", name: "look", input: { id: 1 } },
      { type: "tool_use", id: "y", name: "refund", input: {} },
    ]),
    user([
      { type: "tool_result", tool_use_id: "x", content: [text('{"paid":true}')] },
      { type: "tool_result", tool_use_id: "y", content: "Error: no", is_error: true },
      text("Well?"),
    ]),
    says([text("Sorry.")]),
  ];
  const events = importTranscript(openai, { id: "s", isError: (it) => it.startsWith("Error") });
  expect(importTranscript(anthropic, { id: "s" })).toEqual(events);
  expect(events[0]).toMatchObject({ imported: true, instructions: "Be brief." });
  const { calls, status, turns } = fold(events);
  expect(status).toBe("done");
  expect(turns[0].content[1]).toEqual({ type: "image", url });
  expect(calls.map(({ outcome }) => outcome)).toMatchObject([
    { call: "call-0", status: "ok", output: { paid: true } },
    { call: "call-1", status: "error", noEffect: true, error: { message: "Error: no" } },
  ]);
});

test("only an object or an array becomes JSON", () => {
  const deep = "[".repeat(100) + "]".repeat(100);
  const given = [" [1]", "42", "{oops", "", null, [], { a: 1 }, [{ type: "shoe" }], deep];
  const messages = given.flatMap((content) => [asks(["same"]), result("same", content)]);
  const outputs = [[1], "42", "{oops", "", "", "", { a: 1 }, [{ type: "shoe" }], deep];
  expect(answers(messages)).toEqual(outputs);
});

test("a reused id means its latest step, and calls that share one are answered in order", () => {
  expect(answers([asks(["a"]), user("?"), asks(["a"]), result("a", "2")])).toEqual([
    "unknown",
    "2",
  ]);
  expect(answers([asks([""], [""]), result("", "1"), result("", "2")])).toEqual(["1", "2"]);
  expect(answers([asks(["a"]), asks(["b"]), result("a", "1"), result("b", "2")])).toEqual([
    "1",
    "2",
  ]);
});

test("a result that comes after the conversation went on settles its call", () => {
  const { calls } = imported([asks(["a"]), user("Well?"), result("a", "late"), says("Done.")]);
  expect(calls).toMatchObject([{ status: "unknown", settlement: { ran: true, output: "late" } }]);
});

test("a transcript may start with the assistant and end in a call", () => {
  const { turns, calls } = imported([says("Hello."), user("Go"), says("On it."), asks(["a"])]);
  expect(turns.map(({ end }) => end.reason)).toEqual(["finished", "transcript_ended"]);
  expect(calls).toMatchObject([{ status: "unknown", dispatch: { attempt: 1 } }]);
});

test("broken arguments are kept as text, and the call still ran", () => {
  const [call] = imported([asks(["a", "look", '{"id":']), result("a", "?")]).calls;
  expect(call).toMatchObject({ status: "ok", proposed: { unreadable: { text: '{"id":' } } });
});

test("function calls and custom tools are calls too", () => {
  const { calls } = imported([
    { role: "assistant", function_call: { name: "look", arguments: '{"id":1}' } },
    { role: "function", name: "look", content: "seen" },
    { role: "assistant", tool_calls: [{ id: "a", custom: { name: "sql", input: "select 1" } }] },
  ]);
  expect(calls).toMatchObject([
    { tool: "look", args: { id: 1 }, status: "ok" },
    { tool: "sql", args: { input: "select 1" } },
  ]);
});

test("tools come in any format, or from the calls", () => {
  const look = tool("look", { effect: "read", tags: ["read"] });
  const registry = new ToolRegistry({ tools: [look] });
  const manifests = (tools) => imported([asks(["a"], ["b", "other"])], { tools }).policy.tools;
  for (const tools of [registry, [look], [look.manifest]]) {
    expect(manifests(tools)).toEqual([look.manifest]);
  }
  const declared = { ...look.manifest, tags: [] };
  expect(manifests({ tools: registry.specs({ format: "mcp" }) })).toEqual([declared]);
  for (const format of ["openai", "anthropic"]) {
    expect(manifests(registry.specs({ format }))).toEqual([{ ...declared, effect: "write" }]);
  }
  expect(manifests(undefined).map(({ id }) => id)).toEqual(["look", "other"]);
});

test.each([
  [{ messages: [] }, {}, "messages must be an array"],
  [[null], {}, 'messages[0] is not an object with a "role"'],
  [[{ role: "model", content: "" }], {}, 'unknown role "model"'],
  [[{ role: "user", parts: [] }], {}, 'has no "content"'],
  [[says([{ type: "tool-call" }])], {}, 'messages[0].content[0] has the unknown type "tool-call"'],
  [[{ role: "assistant", toolCalls: [{}] }], {}, 'messages[0] has "toolCalls"'],
  [[{ role: "assistant", tool_calls: [{}] }], {}, "tool_calls[0] names no tool"],
  [[user("Hi"), result("a", "")], {}, 'messages[1] is a result for "a", but no earlier call'],
  [[asks(["a"]), result("a", ""), result("a", "")], {}, "already has one"],
  [[], { tools: [{ name: "a" }, { name: "a" }] }, 'tools[1] declares "a" again'],
  [[], { tools: [{}] }, "tools[0] has no name"],
  [[], { id: "../x" }, "A session id is"],
])("bad input %# is named", (messages, options, message) => {
  expect(() => importTranscript(messages, options)).toThrow(message);
});

test("any order of messages folds, loses no call, and comes to rest", () => {
  const id = fc.constantFrom("a", "b", "c");
  const message = fc.oneof(
    fc.constantFrom(user("Hi"), says("Text"), says("")),
    fc
      .array(fc.tuple(id, fc.constantFrom("look", "edit")), { maxLength: 3 })
      .map((l) => asks(...l)),
    id.map((each) => result(each, "ok")),
  );
  const tools = [tool("look", { effect: "read" }), tool("edit")];
  const property = fc.property(fc.array(message, { maxLength: 25, size: "max" }), (all) => {
    const open = new Set();
    const messages = all.filter((each) => {
      for (const call of each.tool_calls ?? []) open.add(call.id);
      return each.role !== "tool" || open.delete(each.tool_call_id);
    });
    const { calls, status } = imported(messages, { tools });
    expect(calls).toHaveLength(messages.flatMap((each) => each.tool_calls ?? []).length);
    expect(calls.filter((call) => call.status === "ok" || call.settlement)).toHaveLength(
      messages.filter(({ role }) => role === "tool").length,
    );
    expect(status).not.toBe("running");
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});
