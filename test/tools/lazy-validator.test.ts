import { beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";

const network = vi.hoisted(() => ({ fetches: 0, down: false }));
// As in a browser, where a module cannot be loaded without waiting.
vi.mock("#platform", async (original) => ({ ...(await original<object>()), loadNow() {} }));

beforeEach(() => {
  Object.assign(network, { fetches: 0, down: false });
  vi.resetModules();
  vi.doMock("../../src/core/tools/validate.js", (original) => {
    network.fetches++;
    return network.down ? Promise.reject(new Error("offline")) : original();
  });
});

/** Calls a tool with these schemas, in a page that has just loaded. */
async function call(schemas, args) {
  const { agent, tool } = await import("../support/agent.js");
  const defined = tool("t", schemas);
  const { session } = await agent({ tools: [defined] });
  const { ok, error } = await session.call("t", args);
  return ok ? "ok" : `${defined.runs.length} runs: ${error.message}`;
}

const point = z.object({ x: z.number() });

test("a zod schema with no choice between objects never fetches the validator", async () => {
  const input = z.object({ at: point.nullable(), id: z.union([z.string(), z.number()]) });
  expect(await call({ input }, { at: { x: 1 }, id: 1 })).toBe("ok");
  expect(await call({ input }, { at: { x: 1, y: 2 }, id: 1 })).toContain("at.y: is not");
  expect(network.fetches).toBe(0);
});

const NEEDING = [
  ["a plain input", { input: { type: "object", required: ["at"] } }, {}, "at"],
  ["a plain output", { output: { type: "number" } }, {}, "does not match"],
  [
    "a union of objects",
    { input: z.object({ at: z.union([point, z.object({ y: z.number() })]) }) },
    { at: { x: 1, y: "" } },
    "at.y: is not",
  ],
];

test.each(NEEDING)("%s waits for it, and is checked", async (_, schemas, args, problem) => {
  expect(await call(schemas, args)).toContain(problem);
  expect(network.fetches).toBeGreaterThan(0);
});

test.each(NEEDING)("with %s, nothing runs if it cannot be fetched", async (_, schemas, args) => {
  network.down = true;
  expect(await call(schemas, args)).toMatch(/^0 runs: .*did not load.*Reload the page/s);
});
