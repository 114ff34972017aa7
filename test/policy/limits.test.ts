import { describe, expect, test, vi } from "vitest";
import { agent, calls, codes, deferred, lastTold, never, tool, until } from "../support/agent.js";
import { attempt, lastDecision, ran } from "./support.js";

const reads = ["a", "b", "c"].map((id) => tool(id, { effect: "read" }));
const tools = [...reads, tool("w"), tool("poll", { effect: "read", repeatable: true })];
const R = "repeated_call";

test.each([
  ["the same call", calls("a"), { maxSteps: 3 }, "max_steps", ["ok", R, R]],
  ["an unknown tool", calls("x"), { maxSteps: 2 }, "max_steps", ["unknown_tool", "unknown_tool"]],
  ["a cycle", calls("a", "b", "c"), { maxSteps: 2 }, "max_steps", ["ok", "ok", "ok", R, R, R]],
  ["a poll", calls("poll"), { maxSteps: 2 }, "max_steps", ["ok", "ok"]],
  ["nothing", {}, { maxSteps: 2 }, "max_steps", []],
  [
    "refused calls",
    calls("x", "poll"),
    { maxCalls: 3 },
    "max_calls",
    ["unknown_tool", "ok", "unknown_tool", "too_many_calls"],
  ],
  [
    "costly calls",
    { ...calls("poll"), usage: { inputTokens: 4, outputTokens: 1 } },
    { maxTokens: 10 },
    "max_tokens",
    ["ok", "ok"],
  ],
])(
  "a model that always proposes %s is stopped, turn by turn",
  async (_, step, profile, reason, expected) => {
    const { session, result } = await ran({ tools, profile, script: () => step });
    expect(result).toMatchObject({ status: "stopped", reason });
    await session.send("Again");
    expect(codes(session)).toEqual([...expected, ...expected]);
  },
);

test.each([
  [{}, ["a", "w", "a"], ["ok", "ok", "ok"]],
  [{}, ["w", "a", "w"], ["ok", "ok", R]],
  [
    {},
    [
      ["a", { x: 1, y: 2 }],
      ["a", { y: 2, x: 1 }],
    ],
    ["ok", R],
  ],
  [{ repeats: "never" }, ["a", "w", "a", "poll", "poll"], ["ok", "ok", R, "ok", "ok"]],
  [{ repeats: "allow" }, ["w", "w"], ["ok", "ok"]],
  [{ toolQuotas: { poll: 2 } }, ["poll", "poll", "poll"], ["ok", "ok", "quota_exceeded"]],
  [{ toolQuotas: { a: 2 } }, ["a", "a", ["a", { x: 1 }]], ["ok", R, "ok"]],
])("under %j, %j gives %j from a model and from a host", async (profile, list, expected) => {
  expect(codes((await ran({ tools, profile, script: [calls(...list), "Done"] })).session)).toEqual(
    expected,
  );
  expect(await attempt((await agent({ tools, profile })).session, ...list)).toEqual(expected);
});

test("a quota spans turns", async () => {
  const script = [calls("a"), "Done", calls("a"), "Done"];
  const { session } = await ran({ tools, profile: { toolQuotas: { a: 1 } }, script });
  await session.send("Again");
  expect(codes(session)).toEqual(["ok", "quota_exceeded"]);
});

test("results are logged as they come and sent as they were proposed", async () => {
  const gate = deferred();
  const slow = tool("slow", { effect: "read", run: () => gate.promise });
  const { session } = await agent({
    tools: [slow, ...reads],
    script: [calls("slow", "a"), "Done"],
  });
  void until(session, (state) => state.calls[1]?.answer).then(() => gate.resolve("late"));
  await session.send("Go");
  const [first, second] = session.state.calls;
  expect(first!.outcome!.seq).toBeGreaterThan(second!.outcome!.seq);
  expect(session.state.messages.slice(2, 4)).toMatchObject([{ tool: "slow" }, { tool: "a" }]);
});

describe("constraints", () => {
  test("run in order up to the first rejection, on calls that nothing else has rejected", async () => {
    const seen: unknown[] = [];
    const constraints = {
      note: ({ tool: { id }, args }) => (
        seen.push([id, args]),
        { verdict: "warn", reason: "Noted" }
      ),
      stock: async () => "Sold out",
      last: () => void seen.push("last"),
    };
    const { session } = await agent({ tools, constraints, profile: { toolQuotas: { b: 0 } } });
    await attempt(session, "b", ["a", { x: 1 }]);
    expect(seen).toEqual([["a", { x: 1 }]]);
    expect(lastDecision(session)).toMatchObject({
      code: "constraint",
      rule: "stock",
      warnings: [{ rule: "note" }],
    });
  });

  test("can ask, and the approval waives that", async () => {
    const constraints = { risk: () => ({ verdict: "ask", reason: "Risky" }) };
    const { session, result } = await ran({ tools, constraints, script: [calls("w"), "Done"] });
    expect(result.pending).toMatchObject([{ rules: ["risk"], reason: "Risky" }]);
    await session.approve(result.pending[0]!.id);
    expect(codes(session)).toEqual(["ok"]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("secret"))],
    ["hangs", never],
    ["returns false", () => false],
    ["returns true", () => true],
  ])("reject when one %s", async (_, broken) => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const { session } = await ran({
      tools,
      constraints: { broken },
      profile: { timeoutMs: 5 },
      script: [calls("w"), "Done"],
    });
    logged.mockRestore();
    expect(codes(session)).toEqual(["constraint"]);
    expect(lastTold(session)).not.toContain("secret");
  });
});

describe("session.call", () => {
  test("gives the call's facts, logs every attempt and applies no finish rule", async () => {
    const { session } = await agent({ tools, profile: { rules: [{ id: "never", on: "finish" }] } });
    const result = await session.call("w@1", {});
    const { id } = session.state.calls[0]!;
    expect(result).toEqual({
      ok: true,
      output: "ok",
      id,
      tool: "w",
      version: "1",
      elapsedMs: expect.any(Number),
    });
    await attempt(session, "x", "w@9", "w@", "", [7, {}]);
    const bad = "invalid_tool_ref";
    expect(codes(session)).toEqual(["ok", "unknown_tool", "unknown_tool", bad, bad, bad]);
    expect([session.state.status, session.state.messages]).toEqual(["done", []]);
  });

  test("is pending while it waits, and its key fetches the answer", async () => {
    const w = tool("w");
    const { session } = await agent({
      tools: [w, ...reads],
      profile: { rules: [{ id: "ask", tools: ["w"], otherwise: "ask" }] },
    });
    const keyed = ["w", {}, { key: "k" }];
    expect(await attempt(session, keyed, keyed, "a")).toEqual(["pending", "pending", "ok"]);
    await session.approve(session.state.pending[0]!.id);
    expect(await attempt(session, keyed, keyed)).toEqual(["ok", "ok"]);
    expect(w.runs).toHaveLength(1);
  });

  test("queues, so that concurrent calls cannot outrun a rule", async () => {
    const { session } = await agent({
      tools,
      profile: { rules: [{ id: "once", tools: ["w"], once: [] }] },
    });
    const results = await Promise.all([1, 2, 3].map((n) => attempt(session, ["w", { n }])));
    expect(results.flat()).toEqual(["ok", "rule", "rule"]);
  });
});
