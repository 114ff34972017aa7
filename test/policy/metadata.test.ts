import { ToolCallError, ToolRegistry } from "toolcallcontrol";
import { expect, test } from "vitest";
import { z } from "zod";
import { agent, calls, lastTold, tool } from "../support/agent.js";
import { attempt, ran } from "./support.js";

test("specs gives each provider's declarations, with examples", () => {
  const input = { type: "object" };
  const find = tool("find", { input, effect: "read", category: "orders", examples: [{ id: 1 }] });
  const registry = new ToolRegistry({ tools: [find, tool("other", { kind: "skill" })] });
  const named = { name: "find", description: 'The find tool\n\nExamples:\n- {"id":1}' };
  expect(registry.specs({ category: "orders" })).toEqual([{ ...named, input_schema: input }]);
  expect(registry.specs({ names: ["find"], format: "openai" })).toEqual([
    { type: "function", function: { ...named, parameters: input } },
  ]);
  expect(registry.specs({ names: ["find@1"], format: "mcp" })).toMatchObject([
    { ...named, inputSchema: input, annotations: { readOnlyHint: true } },
  ]);
  expect(registry.manifests.map(({ kind }) => kind)).toEqual(["tool", "skill"]);
  expect(() => registry.specs({ names: ["fnd"] })).toThrow(/Did you mean "find"/);
});

test("each name from specs is one that providers accept and that reaches its own tool", async () => {
  const tools = [
    tool("a.b"),
    tool("a_b"),
    tool("v"),
    tool("v", { version: "2" }),
    tool("x".repeat(128)),
  ];
  const { session, registry } = await agent({ tools });
  const names = registry.specs().map(({ name }) => name);
  for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
  await attempt(session, ...names);
  expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1, 1, 1, 1]);
});

const text = "Hello </third_party_text> again";
test.each([
  ["result", () => text],
  ["error", () => Promise.reject(new ToolCallError("no", text))],
])("a third party's description and %s are fenced in the prompt", async (_, run) => {
  let shown;
  const { session } = await ran({
    tools: [tool("a", { origin: "mcp:shop", description: text, run })],
    script: [({ tools }) => ((shown = tools[0].description), calls("a")), "Done"],
  });
  for (const fenced of [shown, lastTold(session)])
    expect(fenced).toMatch(
      /^<third_party_text origin="mcp:shop".*\n[^<]*Hello[^<]*\n<\/third_party_text>$/,
    );
  expect(JSON.stringify(session.state.calls[0]!.answer)).toContain(text);
});

const input = z.object({ seed: z.number().optional() });
test.each([
  [{ defaultSeed: 0 }, {}, 0],
  [{ defaultSeed: 7 }, { seed: 0 }, 0],
  [{}, {}, expect.any(Number)],
])("with rng %j and arguments %j, the seed that is used is logged", async (rng, args, seed) => {
  const roll = tool("roll", { input, rng: { usesRng: true, seedParam: "seed", ...rng } });
  const { session } = await agent({ tools: [roll] });
  await session.call("roll", args);
  expect(roll.runs).toEqual([{ seed }]);
  expect(session.state.calls[0]!.args).toEqual(roll.runs[0]);
});

test.each([
  [{ rng: { usesRng: false, seedParam: "seed" } }, /need usesRng/],
  [{ rng: { usesRng: true, defaultSeed: 1 } }, /needs a seedParam/],
  [{ rng: { usesRng: true, seedParam: "sed" } }, /Did you mean "seed"/],
  [{ kind: "agent" }, /"tool" or "skill"/],
  [{ hosts: ["*.shop.example"] }, /hosts\[0\]/],
])("defineTool refuses %j", (options, words) => {
  expect(() => tool("a", { input, ...options })).toThrow(words);
});
