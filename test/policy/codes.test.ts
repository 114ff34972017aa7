import { expect, test } from "vitest";
import { z } from "zod";
import { agent, calls, codes, lastTold, never, tool } from "../support/agent.js";
import { attempt, lastDecision, ran } from "./support.js";

// Codes that need a history are provoked with their subject: tool_changed in privilege.test.ts,
// denied and outcome_unknown in approvals.test.ts, and no_consensus in consensus.test.ts.

const rule = (rest) => ({ rules: [{ id: "r", tools: ["a"], ...rest }] });

test.each([
  ["unknown_tool", /not installed.*a, b/, { step: calls("c") }],
  ["invalid_tool_ref", /id@version/, { step: calls("a@@1") }],
  ["operator_not_approved", /operator: Recalled/, { operator: () => "Recalled" }],
  ["tool_not_allowed", /not in this profile/, { profile: { tools: ["b"] } }],
  ["capability_denied", /net/, { a: { capabilities: ["net"] } }],
  ["host_not_allowed", /a\.example/, { a: { hosts: ["a.example"] } }],
  ["invalid_input", /amount/, { a: { input: z.object({ amount: z.number() }) } }],
  ["input_too_large", /4 bytes/, { profile: { maxInputBytes: 4 }, step: calls(["a", { x: 1 }]) }],
  ["too_many_calls", /None ran/, { profile: { maxCallsPerStep: 1 }, step: calls("a", "b") }],
  ["quota_exceeded", /quota of 0/, { profile: { toolQuotas: { a: 0 } } }],
  ["rule", /Use b/, { profile: rule({ reason: "Use b." }) }],
  ["rule", /not allowed/, { profile: rule({ reason: "" }) }],
  ["rule_error", /No such key: n/, { profile: rule({ require: "args.n > 1" }) }],
  ["constraint", /Sold out/, { constraints: { stock: () => "Sold out." } }],
])(
  "%s refuses a call and tells the model %s",
  async (code, words, setup: Record<string, object>) => {
    const { a: options, step = calls("a"), ...rest } = setup;
    const tools = [tool("a", options), tool("b")];
    const { session } = await ran({ tools, script: [step, "Done"], ...rest });
    expect(new Set(codes(session))).toEqual(new Set([code]));
    expect(lastDecision(session)).toMatchObject({ verdict: "reject", code });
    expect(lastTold(session)).toMatch(words);
    expect(tools.flatMap(({ runs }) => runs)).toEqual([]);
  },
);

test.each([
  ["timeout", { run: never, timeoutMs: 1 }],
  ["tool_error", { run: () => Promise.reject(new Error("Broken")) }],
  ["invalid_output", { output: z.number() }],
  ["output_too_large", { run: () => "x".repeat(300_000) }],
])("%s answers a call that was allowed", async (code, options) => {
  const { session } = await agent({ tools: [tool("a", options)] });
  expect(await attempt(session, "a")).toEqual([code]);
  expect(lastDecision(session).verdict).toBe("allow");
});

test("trace_requirements_not_met refuses to finish", async () => {
  const { result } = await ran({
    tools: [tool("a", { tags: ["read"] })],
    profile: { traceRequirements: { read: 1 }, maxRefusedFinishes: 1 },
    script: ["Done"],
  });
  expect(result).toMatchObject({
    status: "stopped",
    text: "Done",
    error: { code: "trace_requirements_not_met" },
  });
});

const faults = Object.entries({
  operator_not_approved: { operator: () => "No" },
  tool_not_allowed: { profile: { tools: ["b"] } },
  capability_denied: { a: { capabilities: ["net"] } },
  host_not_allowed: { a: { hosts: ["a.example"] } },
  invalid_input: { a: { input: z.object({ n: z.number() }) } },
  quota_exceeded: { profile: { toolQuotas: { a: 0 } } },
  rule: { profile: rule({}) },
  constraint: { constraints: { no: () => "No" } },
});

test.each(faults.map(([code], i) => [code, i] as const))(
  "%s comes before all later checks",
  async (code, i) => {
    const merged = (key) => Object.assign({}, ...faults.slice(i).map(([, fault]) => fault[key]));
    const { session } = await agent({
      tools: [tool("a", merged("a")), tool("b")],
      // A quota or a rule for a tool outside the profile would be a mistake.
      profile:
        code === "operator_not_approved" || code === "tool_not_allowed"
          ? { tools: ["b*"] }
          : merged("profile"),
      constraints: merged("constraints"),
      operator: i === 0 ? () => "No" : undefined,
    });
    expect(await attempt(session, "a")).toEqual([code]);
  },
);
