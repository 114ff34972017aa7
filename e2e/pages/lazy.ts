// Defines no tool and no profile until a test asks, so that loading the page fetches no chunk.
import { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { z } from "zod";
import { agent, calls, codes, tool as toolNamed } from "../../test/support/agent.js";

const point = z.object({ x: z.number() });
const SCHEMAS = {
  zod: { input: z.object({ at: point.nullable(), id: z.union([z.string(), z.number()]) }) },
  "a plain input": { input: { type: "object", required: ["at"] } },
  "a plain output": { output: { type: "number" } },
  "a union of objects": { input: z.object({ at: z.union([point, z.object({ y: z.number() })]) }) },
};

function runnerWith(options, rules) {
  const tool = defineTool({
    id: "t",
    description: "A tool",
    venue: "client",
    input: z.looseObject({}),
    run: () => "text",
    ...options,
  });
  const registry = new ToolRegistry({ tools: [tool], profiles: { p: { tools: ["t"], rules } } });
  return new LoopRunner({ registry, log: new IndexedDbEventLog() });
}

/** Calls a tool that has the named schemas. */
async function callWith(schemas, args) {
  let runs = 0;
  const session = await runnerWith(
    { ...SCHEMAS[schemas], run: () => `run ${++runs}` },
    [],
  ).createSession();
  const { ok, error } = await session.call("t", args);
  return `${runs} runs: ${ok ? "ok" : error.message}`;
}

/** The codes of calls with `n` 1 and 2 under a rule, or why the session did not start. */
async function callTwiceUnder(rule) {
  try {
    const session = await runnerWith({}, [{ id: "r", tools: ["t"], ...rule }]).createSession();
    const results = [await session.call("t", { n: 1 }), await session.call("t", { n: 2 })];
    return results.map(({ ok, error }) => (ok ? "ok" : error.code));
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
}

/** A scripted model's turn, in which `after` refuses a call and is then satisfied. */
async function runScriptWithoutExpressions() {
  const rules = [
    { id: "first", tools: ["b"], after: { tools: ["a"] } },
    { id: "once", tools: ["b"], once: [] },
  ];
  const tools = [toolNamed("a"), toolNamed("b")];
  const { session } = await agent({
    tools,
    profile: { rules },
    script: [calls("b", "a", "b"), "Done"],
  });
  await session.send("Go");
  return codes(session);
}

Object.assign(window, { runnerWith, callWith, callTwiceUnder, runScriptWithoutExpressions });
