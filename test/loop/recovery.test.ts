import { MemoryEventLog, ToolCallError } from "toolcallcontrol";
import { describe, expect, test } from "vitest";
import {
  agent,
  calls,
  codes,
  deferred,
  never,
  runnerFor,
  tool,
  types,
  until,
} from "../support/agent.js";

/** A log as a crash would leave it: cut just after the first event of this type. */
async function crashedAfter(type, options) {
  const { session, runner } = await agent({ ...options, session: { id: "s" } });
  await session.send("go");
  const events = await session.events();
  const kept = (await runner.log.read("s")).slice(
    0,
    events.findIndex((event) => event.type === type) + 1,
  );
  const log = new MemoryEventLog();
  await log.append(
    "s",
    kept.map((line) => ({ ...JSON.parse(line), line })),
  );
  return log;
}

const reopen = (options) => runnerFor(options).runner.openSession("s");
const pay = ["pay", { n: 1 }];
const script = [calls(pay), "Done."];

describe("after a crash between dispatch and outcome", () => {
  test.each(["read", "idempotent"])("a %s tool runs again with the same key", async (effect) => {
    const seen = [];
    const tools = [
      tool("pay", { effect, run: (_, ctx) => seen.push([ctx.idempotencyKey, ctx.attempt]) }),
    ];
    const profile = { toolQuotas: { pay: 1 } };
    const session = await reopen({
      tools,
      profile,
      script: ["Done."],
      log: await crashedAfter("dispatch", { tools, profile, script }),
    });
    await session.resume();
    expect(seen).toEqual([
      [seen[0][0], 1],
      [seen[0][0], 2],
    ]);
    expect([codes(session), session.state.dispatched]).toEqual([["ok"], { pay: 1 }]);
  });

  test("a write is unknown, and an identical one needs approval", async () => {
    const log = await crashedAfter("dispatch", { tools: [tool("pay")], script });
    const tools = [tool("pay")];
    const session = await reopen({ tools, script, log });
    const { pending } = await session.resume();
    expect(codes(session)).toEqual(["outcome_unknown", "awaiting_approval"]);
    expect([pending[0].rules, tools[0].runs]).toEqual([["outcome_unknown"], []]);
    await session.approve(pending[0].id);
    expect(tools[0].runs).toHaveLength(1);
  });

  test.each([
    ["finds the result", () => ({ paid: true }), "ok"],
    [
      "finds that it did not run",
      () => Promise.reject(new ToolCallError("not_run", "No.")),
      "not_run",
    ],
    ["cannot tell", () => undefined, "outcome_unknown"],
    ["throws", () => Promise.reject(new Error("down")), "outcome_unknown"],
    ["hangs", never, "outcome_unknown"],
  ])("a reconcile that %s", async (_, reconcile, code) => {
    const profile = { timeoutMs: 50 };
    const log = await crashedAfter("dispatch", { tools: [tool("pay")], profile, script });
    const tools = [tool("pay", { reconcile })];
    const session = await reopen({ tools, profile, script: ["Done."], log });
    expect((await session.resume()).status).toBe("done");
    expect([codes(session), tools[0].runs]).toEqual([[code], []]);
  });

  test("a retry that the operator now forbids is unknown, and not rejected", async () => {
    const tools = [tool("pay", { effect: "idempotent" })];
    const session = await reopen({
      tools,
      script: ["Done."],
      operator: () => "Frozen.",
      log: await crashedAfter("dispatch", { tools, script }),
    });
    await session.resume();
    expect([codes(session), tools[0].runs.length]).toEqual([["outcome_unknown"], 1]);
  });

  test("a new message supersedes the dead run", async () => {
    const session = await reopen({
      tools: [tool("pay")],
      script: ["Hi."],
      log: await crashedAfter("dispatch", { tools: [tool("pay")], script }),
    });
    expect((await session.send("Still there?")).status).toBe("done");
    expect(codes(session)).toEqual(["outcome_unknown"]);
  });
});

test("an allow with no dispatch is decided afresh", async () => {
  const tools = [tool("pay")];
  const session = await reopen({
    tools,
    script: ["Done."],
    operator: () => "Frozen.",
    log: await crashedAfter("decision", { tools: [tool("pay")], script }),
  });
  await session.resume();
  expect([codes(session), tools[0].runs]).toEqual([["operator_not_approved"], []]);
});

describe("a settlement", () => {
  const profile = {
    timeoutMs: 5,
    repeats: "allow",
    rules: [{ id: "once", tools: ["pay"], once: ["n"] }],
  };

  test("by a late result updates counts and tells the model, but leaves the answer", async () => {
    const late = deferred();
    const { session } = await agent({
      tools: [tool("pay", { tags: ["money"], run: () => late.promise })],
      profile,
      script: [...script, "Hi."],
    });
    await session.send("go");
    late.resolve({ receipt: 9 });
    await until(session, ({ counts }) => counts.money === 1);
    await session.send("And?");
    expect(codes(session)).toEqual(["timeout"]);
    expect(session.state.messages.find(({ code }) => code === "settled").content).toContain(
      'did run. Its result: {"receipt":9}',
    );
  });

  test.each([
    [true, "rule"],
    [false, "timeout"],
  ])("that says ran: %s makes a second call end as %s", async (ran, code) => {
    const { session } = await agent({ tools: [tool("pay", { run: never })], profile });
    const { id } = await session.call(...pay);
    await session.settle(id, { ran, by: "lead" });
    await expect(session.settle(id, { ran: !ran })).rejects.toMatchObject({
      code: "already_decided",
    });
    expect((await session.call(...pay)).error.code).toBe(code);
  });

  test("by the tool itself overrules a person who said that it did not run", async () => {
    const late = deferred();
    const { session } = await agent({ tools: [tool("pay", { run: () => late.promise })], profile });
    await session.settle((await session.call(...pay)).id, { ran: false });
    late.resolve("paid");
    await until(session, (state) => state.calls[0].settlement.late);
    expect((await session.call(...pay)).error.code).toBe("rule");
  });

  test("is refused for a call whose outcome is known", async () => {
    const { session } = await agent({ tools: [tool("pay")] });
    await expect(
      session.settle((await session.call(...pay)).id, { ran: false }),
    ).rejects.toMatchObject({ code: "not_pending" });
  });
});

test("a keyed command is logged once, whoever repeats it and whenever", async () => {
  const options = {
    tools: [tool("pay")],
    script,
    log: new MemoryEventLog(),
    profile: { rules: [{ id: "ask", tools: ["pay"], otherwise: "ask" }] },
  };
  const { session, proposer } = await agent({ ...options, session: { id: "s" } });
  const other = await reopen({ ...options, proposer });
  const everywhere = (command) => Promise.all([session, other, session].map(command));

  const sent = await everywhere((each) => each.send("go", { key: "m" }));
  const approved = await everywhere((each) => each.approve(sent[0].pending[0].id, { key: "a" }));
  expect([...sent, ...approved].map(({ status }) => status).join()).toBe(
    "waiting,waiting,waiting,done,done,done",
  );
  expect(
    (await types(session)).filter((type) => /message|approval|dispatch/.test(type)),
  ).toHaveLength(3);
  await expect(session.send("something else", { key: "m" })).rejects.toMatchObject({
    code: "key_conflict",
  });
});

test("a result that could not be stored is kept, and resume appends it", async () => {
  const log = new MemoryEventLog();
  const append = log.append.bind(log);
  const tools = [
    tool("pay", { run: () => ((log.append = () => Promise.reject(new Error("EIO"))), "paid") }),
  ];
  const { session } = await agent({ tools, script, log });
  await expect(session.send("go")).rejects.toMatchObject({ code: "storage_error" });
  expect(session.state.fault.message).toContain("EIO");
  log.append = append;
  expect((await session.resume()).status).toBe("done");
  expect([codes(session), tools[0].runs.length, session.state.fault]).toEqual([
    ["ok"],
    1,
    undefined,
  ]);
});

test("a log that loses flushed events while it is open is not driven on", async () => {
  const { session, runner } = await agent({ tools: [tool("pay")], script, session: { id: "s" } });
  await session.send("go");
  const lines = await runner.log.read("s", { to: 4 });
  await runner.log.delete("s");
  await runner.log.append(
    "s",
    lines.map((line) => ({ ...JSON.parse(line), line })),
  );
  await expect(session.resume()).rejects.toMatchObject({ code: "corrupt_log" });
});

test("deleting a session stops its run, and its id can be used again", async () => {
  const { session, runner } = await agent({ script: [never, "Hi."], session: { id: "s" } });
  const sent = session.send("go").catch((error) => error.code);
  await until(session, ({ status }) => status === "running");
  await runner.log.delete("s");
  expect(await sent).toBe("session_not_found");
  expect((await runner.createSession({ id: "s" })).state.turns).toEqual([]);
});

test("what is read back is as frozen as it was live", async () => {
  const options = {
    tools: [tool("pay")],
    log: new MemoryEventLog(),
    profile: { rules: [{ id: "ask", tools: ["pay"], otherwise: "ask" }] },
  };
  const { session } = await agent({ ...options, session: { id: "s", context: { roles: [] } } });
  await session.call(...pay);
  const { state } = await reopen(options);
  expect(() => (state.pending[0].args.n = 9999)).toThrow(TypeError);
  expect(() => state.context.roles.push("admin")).toThrow(TypeError);
});

test("a call that is cancelled between its dispatch and its start is settled as not run", async () => {
  const tools = [tool("pay", { effect: "read" }), tool("next", { effect: "read" })];
  const constraints = { slow: ({ tool: { id } }) => (id === "next" ? never() : undefined) };
  const { session } = await agent({ tools, constraints, script: [calls(pay, "next")] });
  const sent = session.send("go");
  await until(session, (state) => state.calls[0]?.status === "running");
  await Promise.all([session.cancel(), sent]);
  await until(session, (state) => state.calls[0].settlement);
  expect([session.state.calls[0].settlement.ran, tools[0].runs]).toEqual([false, []]);
});
