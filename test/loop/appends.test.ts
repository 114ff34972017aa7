import { MemoryEventLog } from "toolcallcontrol";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agent, calls, codes, tool } from "../support/agent.js";

/** Notes each append as its events' types, with "!" if it asked for a flush. */
class NotingLog extends MemoryEventLog {
  appends = [];
  append(session, records, options) {
    const types = records.map(({ line }) => JSON.parse(line).type);
    this.appends.push(types.join(" ") + (options?.flush ? "!" : ""));
    return super.append(session, records);
  }
}

/** The leases that a log gives from now on. */
function leasesOf(log) {
  const leases = [];
  const take = log.lease.bind(log);
  log.lease = async (...args) => leases[leases.push(await take(...args)) - 1];
  return leases;
}

/** The appends of a turn's first step, and the session. */
async function firstStep(step, options = {}) {
  const log = new NotingLog();
  const tools = [tool("a"), tool("b")];
  const { session } = await agent({ tools, script: [step, "Done"], log, ...options });
  await session.send("Go");
  return { appends: log.appends.slice(2, -3), session };
}

describe("a proposal shares its append", () => {
  test("with the decision and dispatch of its only call", async () => {
    const { appends } = await firstStep(calls("a"));
    expect(appends).toEqual(["proposal decision dispatch!", "outcome"]);
  });

  test("with a refusal, which needs no flush", async () => {
    expect((await firstStep(calls("missing"))).appends).toEqual(["proposal decision"]);
  });
});

describe("a proposal is stored before its decision is begun", () => {
  const apart = ["proposal", "decision dispatch!", "outcome"];

  test("when it has several calls", async () => {
    expect((await firstStep(calls("a", "b"))).appends).toEqual([...apart, ...apart.slice(1)]);
  });

  test("when a constraint may look at the state", async () => {
    const seen = [];
    const constraints = { look: ({ state }) => void seen.push(state.calls.length) };
    expect((await firstStep(calls("a"), { constraints })).appends).toEqual(apart);
    expect(seen).toEqual([1]);
  });

  test("when the operator may look at the state", async () => {
    const operator = () => undefined;
    expect((await firstStep(calls("a"), { operator })).appends).toEqual(apart);
  });

  test.each([
    ["passes", async (value) => ({ value }), "ok"],
    ["fails", () => Promise.reject(new Error("down")), "invalid_input"],
  ])("when a slow schema %s, and the schema is asked once", async (_, answer, code) => {
    let asked = 0;
    const validate = (value) => (asked++, answer(value));
    const input = { "~standard": { ...z.object({})["~standard"], validate } };
    const { appends, session } = await firstStep(calls("a"), { tools: [tool("a", { input })] });
    expect([appends[0], codes(session), asked]).toEqual(["proposal", [code], 1]);
  });

  test("when the lease was lost while the model thought", async () => {
    const log = new NotingLog();
    const leases = leasesOf(log);
    let leasesAtRun;
    const { session } = await agent({
      tools: [tool("a", { run: () => (leasesAtRun = leases.length) })],
      script: [() => ((leases[0].lost = true), calls("a")), "Done"],
      log,
    });
    await session.send("Go");
    expect([log.appends.slice(2, 5), leasesAtRun]).toEqual([apart, 2]);
  });
});

test.each([
  ["a write", "write", calls("b")],
  ["the second of two reads", "read", calls("a", "b")],
])(
  "a driver that loses its lease while deciding %s does not dispatch it",
  async (_, effect, step) => {
    const log = new MemoryEventLog();
    const leases = leasesOf(log);
    let leasesAtRun;
    const { session } = await agent({
      tools: [
        tool("a", { effect }),
        tool("b", { effect, run: () => (leasesAtRun = leases.length) }),
      ],
      constraints: { slow: async ({ tool }) => void (leases[0].lost = tool.id === "b") },
      script: [step, "Done"],
      log,
    });
    expect(await session.send("Go")).toMatchObject({ status: "done" });
    expect(leasesAtRun).toBe(2);
  },
);

test("a lone call counts towards max_calls as any other does", async () => {
  const { session } = await agent({
    tools: [tool("a"), tool("b"), tool("c")],
    profile: { maxCalls: 2 },
    script: [calls("a"), calls("b"), calls("c"), "Done"],
  });
  await session.send("Go");
  expect(codes(session)).toEqual(["ok", "ok", "too_many_calls"]);
});

test("every command's event is flushed as it is appended", async () => {
  const log = new NotingLog();
  const { session } = await agent({
    tools: [tool("a", { repeatable: true })],
    profile: { rules: [{ id: "ask", tools: ["a"], otherwise: "ask" }] },
    script: [calls("a"), calls("a"), calls("a")],
    log,
  });
  const asked = () => session.state.pending[0].id;
  await session.send("Go");
  await session.approve(asked());
  await session.deny(asked());
  await session.cancel();
  const commands = log.appends.filter((append) => /^(message|approval|end)/.test(append));
  expect(commands).toEqual(["message policy!", "approval!", "approval!", "end!"]);
});
