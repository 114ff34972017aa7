import { LoopRunner, ToolRegistry } from "toolcallcontrol";
import { verify } from "toolcallcontrol/audit";
import { connect } from "toolcallcontrol/client";
import { describe, expect, test } from "vitest";
import { served } from "../remote/support.js";
import { agent, calls, tool } from "../support/agent.js";

const asking = { rules: [{ id: "ask", tools: ["refund"], otherwise: "ask" }] };

describe.each([
  ["a local", agent],
  ["a remote", served],
])("in %s session", (_, open) => {
  async function waiting() {
    const refund = tool("refund");
    const script = [calls("refund"), "Done"];
    const { session } = await open({ tools: [refund], profile: asking, script });
    const { pending } = await session.send("Refund it");
    return { session, refund, id: pending[0].id };
  }

  test.each([
    ["approve(id, false)", (s, id) => s.approve(id, false), "an object"],
    ["an approval that says no", (s, id) => s.approve(id, { approved: false }), "deny()"],
    ["a misnamed edit", (s, id) => s.approve(id, { arguments: { n: 3 } }), "args"],
    ["a misnamed key", (s) => s.call("refund", {}, { idempotencyKey: "k" }), "takes key"],
    ["a signal for send", (s) => s.send("Again", { signal: null }), "takes key"],
    ["a misnamed output", (s, id) => s.settle(id, { ran: true, result: 1 }), "output"],
  ])("%s is refused, and changes nothing", async (_, command, remedy) => {
    const { session, refund, id } = await waiting();
    const before = await session.events();
    await expect(command(session, id)).rejects.toMatchObject({
      code: "invalid_argument",
      message: expect.stringContaining(remedy),
    });
    expect([await session.events(), refund.runs]).toEqual([before, []]);
  });

  test("an unknown option does not hold up a cancel", async () => {
    const { session } = await waiting();
    expect(await session.cancel({ reason: "Late" })).toMatchObject({ status: "cancelled" });
  });
});

const registry = new ToolRegistry();
const withRule = (rule) =>
  new ToolRegistry({
    tools: [tool("a")],
    profiles: { p: { tools: ["a"], rules: [{ id: "r", tools: ["a"], ...rule }] } },
  });

test.each([
  ["a path as the log", () => new LoopRunner({ registry, log: "./s" }), "FileEventLog"],
  ["a function as the proposer", () => new LoopRunner({ registry, proposer() {} }), "propose("],
  ["bare fields as a schema", () => tool("a", { input: { n: { type: "number" } } }), "properties"],
  ["a function as CEL", () => withRule({ require: () => true }), "CEL as text"],
  ["an argument without args", () => withRule({ require: "amount < 1" }), "fields of args"],
  ["events that were not awaited", () => verify(Promise.resolve([])), "await"],
  ["options in place of a URL", () => connect({ url: "/api" }), "needs the URL"],
])("%s is refused at once, with its remedy", (_, mistake, remedy) => {
  expect(mistake).toThrow(remedy);
});

test("a scripted call outside `calls` fails the turn, and says where it belongs", async () => {
  const { session } = await agent({ tools: [tool("a")], script: [{ tool: "a", args: {} }] });
  expect((await session.send("Go")).error.message).toContain("{ calls:");
});
