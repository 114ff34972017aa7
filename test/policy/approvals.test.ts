import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  agent,
  calls,
  codes,
  lastTold,
  never,
  runnerFor,
  tool,
  types,
  until,
} from "../support/agent.js";
import { attempt, ran } from "./support.js";

const rules = [
  { id: "large", tools: ["pay"], require: "args.n <= 100", otherwise: "ask", reason: "Over 100." },
  { id: "huge", tools: ["pay"], require: "args.n <= 1000", otherwise: "ask" },
  { id: "cap", tools: ["pay"], require: "args.n <= 5000" },
];
const large = ["pay", { n: 150 }];

async function asking({ script = [calls(large), "Done"], ...options } = Object()) {
  const [pay, count] = [tool("pay", { input: z.object({ n: z.number() }) }), tool("count")];
  const setup = { tools: [pay, count], profile: { rules }, ...options };
  const made = await ran({ ...setup, script });
  return { ...made, setup, pay, count, id: made.result.pending[0]!.id };
}

test("an approval is logged with who gave it, and a new decision follows", async () => {
  const { session, result, pay, id } = await asking();
  expect(result).toMatchObject({
    status: "waiting",
    pending: [
      { kind: "approval", tool: "pay", args: { n: 150 }, rules: ["large"], reason: "Over 100." },
    ],
  });
  expect(pay.runs).toEqual([]);
  expect((await session.approve(id, { by: "lead", note: "Fine" })).status).toBe("done");
  expect(session.state.calls[0]!.approvals).toMatchObject([
    { approved: true, by: "lead", note: "Fine" },
  ]);
  expect((await types(session)).join(" ")).toContain("decision approval decision dispatch outcome");
  await expect(session.deny(id)).rejects.toMatchObject({ code: "already_decided" });
  expect(pay.runs).toEqual([{ n: 150 }]);
});

test("a denial answers the call with its reason, and the run goes on", async () => {
  const { session, pay, id } = await asking();
  expect((await session.deny(id, { by: "lead", note: "Too much" })).status).toBe("done");
  expect(session.state.calls[0]!.status).toBe("denied");
  expect(lastTold(session)).toMatch(/"denied".*Too much/);
  expect(pay.runs).toEqual([]);
});

test("an approval covers one call, once", async () => {
  const { session, pay, id } = await asking({ script: [calls(large, "count", large)] });
  expect((await session.approve(id)).pending).toMatchObject([{ rules: ["large"] }]);
  expect(pay.runs).toHaveLength(1);
});

test.each([
  [{ n: 3 }, "ok", []],
  [{ n: 900 }, "ok", []],
  [{ n: 2000 }, "awaiting_approval", ["huge"]],
  [{ n: 9000 }, "rule", []],
  [{ n: "3" }, "invalid_input", []],
  [{ n: 3, more: 1 }, "invalid_input", []],
])("arguments edited to %j are checked afresh: %s", async (args, code, asks) => {
  const { session, pay, id } = await asking();
  const { pending } = await session.approve(id, { args });
  expect(codes(session)).toEqual([code]);
  expect(pending.flatMap((each) => each.rules)).toEqual(asks);
  if (asks.length > 0) await session.approve(id);
  expect(pay.runs).toEqual(code === "ok" || asks.length > 0 ? [args] : []);
  expect(lastTold(session)).toContain(`changed this call's arguments to ${JSON.stringify(args)}`);
});

test.each([
  [
    "constraints",
    (on) => ({ risk: () => (on() ? { verdict: "ask", reason: "New" } : null) }),
    "awaiting_approval",
  ],
  ["constraints", (on) => ({ risk: () => (on() ? "No" : null) }), "constraint"],
  ["operator", (on) => () => on() && "Recalled", "operator_not_approved"],
])("an approval does not waive what the %s said later (%#)", async (option, make, code) => {
  let on = false;
  const { session, pay, id } = await asking({ [option]: make(() => on) });
  on = true;
  await session.approve(id);
  expect([codes(session), pay.runs]).toEqual([[code], []]);
});

test.each([
  ["cancelled", (session) => session.cancel()],
  ["superseded", (session) => session.send("Never mind")],
])("a waiting call that is %s gets a result, and cannot be approved", async (code, close) => {
  const { session, pay, id } = await asking({ script: [calls(large, "count"), "Done"] });
  await close(session);
  expect(codes(session)).toEqual([code, code]);
  expect(session.state.messages.slice(0, 4).map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "tool",
    "tool",
  ]);
  await expect(session.approve(id)).rejects.toMatchObject({ code: "already_decided" });
  expect(pay.runs).toEqual([]);
});

test("only a call that is asking can be approved", async () => {
  const { session } = await asking({ script: [calls(["pay", { n: 9000 }], large, "count")] });
  await expect(session.approve("made-up")).rejects.toMatchObject({ code: "unknown_call" });
  for (const i of [0, 2])
    await expect(session.approve(session.state.calls[i]!.id)).rejects.toMatchObject({
      code: "not_pending",
    });
});

test("a batch that pauses runs nothing twice, though two runners answer and resume at once", async () => {
  const { session, runner, proposer, setup, pay, count, id } = await asking({
    script: [calls("count", large), "Done"],
  });
  const second = runnerFor({ ...setup, log: runner.log, script: ["Done"] });
  const other = await second.runner.openSession(session.id);
  await Promise.all([session.resume(), other.resume()]);
  expect(proposer.requestCount + second.proposer.requestCount).toBe(1);
  const answers = await Promise.allSettled([session.approve(id), other.approve(id)]);
  expect(answers.flatMap((each) => (each.status === "rejected" ? [each.reason.code] : []))).toEqual(
    ["already_decided"],
  );
  await Promise.all([session.resume(), other.resume()]);
  expect([
    count.runs.length,
    pay.runs.length,
    proposer.requestCount + second.proposer.requestCount,
  ]).toEqual([1, 1, 2]);
});

test("cancel closes a running call as unknown, and the same write then asks", async () => {
  const { session } = await agent({
    tools: [tool("slow", { run: never }), tool("next")],
    script: [calls("slow", "next"), calls("slow")],
  });
  const first = session.send("Go");
  await until(session, (state) => state.calls[0]?.status === "running");
  await session.cancel();
  expect((await first).status).toBe("cancelled");
  expect(codes(session)).toEqual(["outcome_unknown", "cancelled"]);
  expect((await session.send("Again")).pending).toMatchObject([{ rules: ["outcome_unknown"] }]);
  expect(session.state.messages.map(({ role }) => role).join(" ")).toBe(
    "user assistant tool tool user assistant",
  );
});

describe("a client tool", () => {
  const form = tool("form", { venue: "client", run: null });

  test("waits for approval, then for a handler, and runs once it has both", async () => {
    const { session, result } = await ran({
      tools: [form],
      profile: { rules: [{ id: "ask", tools: ["form"], otherwise: "ask" }] },
      script: [{ text: "All done!", ...calls("form") }, "Done"],
    });
    const { pending } = await session.approve(result.pending[0]!.id);
    expect(pending).toMatchObject([{ kind: "tool", reason: expect.stringMatching(/No handler/) }]);
    session.provide(form.implement(() => "filled"));
    await until(session, (state) => state.status === "done");
    expect(lastTold(session)).toBe("filled");
  });

  test("uses the latest handler that has not been disposed of", async () => {
    const { session } = await agent({ tools: [form], profile: { repeats: "allow" } });
    const disposers = ["old", "new"].map((name) => session.provide(form.implement(() => name)));
    for (const output of ["new", "old"]) {
      expect(await session.call("form", {})).toMatchObject({ output });
      disposers.pop()!();
    }
    expect(await attempt(session, "form")).toEqual(["pending"]);
  });

  test.each([
    [form, "invalid_tool"],
    [tool("form"), "invalid_tool"],
    [tool("other"), "unknown_tool"],
  ])("cannot be provided without a handler, or for another contract (%#)", async (given, code) => {
    const { session } = await agent({ tools: [form] });
    expect(() => session.provide(given)).toThrow(expect.objectContaining({ code }));
  });
});
