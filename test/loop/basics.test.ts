import { createHash } from "node:crypto";
import { fold, LoopRunner, MemoryEventLog, ToolCallError, ToolRegistry } from "toolcallcontrol";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  agent,
  calls,
  codes,
  deferred,
  lastTold,
  never,
  runnerFor,
  tool,
  types,
  until,
} from "../support/agent.js";
import { skipReplay } from "../support/replay-all.js";

describe("a turn", () => {
  test("goes from proposal through decision and dispatch to outcome", async () => {
    const add = tool("add", {
      input: z.object({ a: z.number(), b: z.number() }),
      run: ({ a, b }) => a + b,
    });
    const { session } = await agent({
      tools: [add],
      script: [calls(["add", '{"a":1,"b":2}']), "It is 3."],
    });

    expect(await session.send("1 + 2?")).toEqual({
      status: "done",
      reason: "finished",
      text: "It is 3.",
      pending: [],
    });
    expect((await types(session)).join(" ")).toBe(
      "session message policy proposal decision dispatch outcome proposal decision end",
    );
    expect(session.state.messages.map((message) => message.role)).toEqual([
      "user",
      "assistant",
      "tool",
      "assistant",
    ]);
    expect(lastTold(session)).toBe("3");
  });

  test("is followed by another that sees its history and does not log the policy again", async () => {
    const seen = [];
    const { session } = await agent({
      script: ({ messages }) => (seen.push(messages), `${messages.length}`),
    });
    await session.send("one");
    expect((await session.send("two")).text).toBe("3");
    expect(seen[0]).toBe(seen[1]);
    expect((await types(session)).filter((type) => type === "policy")).toHaveLength(1);
  });

  test("fails with the model's code, and resume tries again", async () => {
    const error = Object.assign(new Error("Bad key"), { code: "authentication" });
    const { session } = await agent({ script: [error, "Hello."] });
    expect(await session.send("hi")).toMatchObject({
      status: "failed",
      reason: "authentication",
      error: { message: "Bad key" },
    });
    expect((await session.resume({ retry: false })).status).toBe("failed");
    expect(await session.resume()).toMatchObject({ status: "done", text: "Hello." });
    expect(session.state.turns).toHaveLength(1);
  });

  test.each([[null], [{ text: 7 }], [{ calls: "x" }], [{ text: "x", provider: { f: 1n } }]])(
    "fails on the reply %o",
    async (reply) => {
      const { session } = await agent({ proposer: { propose: () => reply } });
      expect(await session.send("hi")).toMatchObject({
        status: "failed",
        reason: "invalid_proposal",
      });
    },
  );

  test("streams a draft that is never logged", async () => {
    const drafts = new Set();
    const { session } = await agent({
      script: [({ onDelta }) => (onDelta("dra"), onDelta("ft"), "Final.")],
    });
    session.subscribe(() => drafts.add(session.state.draft));
    await session.send("hi");
    expect([...drafts]).toEqual(["", "dra", "draft"]);
    expect(session.state.draft).toBe("");
    expect(JSON.stringify(await session.events())).not.toContain("draft");
  });
});

describe("the log", () => {
  test("is a chain that can be checked from its text alone", async () => {
    const log = new MemoryEventLog();
    const { session } = await agent({
      log,
      tools: [tool("a", { run: () => "é😀\ud800" })],
      script: [calls("a"), "Done."],
    });
    await session.send("go");
    let prev = null;
    for (const [seq, line] of (await log.read(session.id)).entries()) {
      const bytes = Buffer.from(line);
      const hash = createHash("sha256").update(bytes.subarray(0, -75)).update("}").digest("hex");
      expect(JSON.parse(line)).toMatchObject({ v: 1, session: session.id, seq, prev, hash });
      prev = hash;
    }
    expect(session.state.head.hash).toBe(prev);
  });

  test("gives, at every prefix, the state that subscribers saw", async () => {
    const seen = new Map();
    const tools = [tool("r", { effect: "read", tags: ["t"] }), tool("w")];
    const script = ["Too soon.", calls(["r", { n: 1 }], ["r", { n: 2 }], "nope", "w"), "Done."];
    const { session } = await agent({ tools, script, profile: { traceRequirements: { t: 1 } } });
    session.subscribe(() => seen.set(session.state.head.seq, session.state));
    await session.send("go");
    const events = await session.events();
    expect(seen.size).toBeGreaterThan(10);
    // The snapshots are read only now, long after they were taken.
    for (const [seq, state] of seen) expect(state).toEqual(fold(events.slice(0, seq + 1)));
  });

  test("grows by the same amount at every step, however large the schemas", async () => {
    const big = tool("big", { description: "x".repeat(50_000), repeatable: true });
    const log = new MemoryEventLog();
    const script = [...Array(30).fill(calls("big")), "Done."];
    const { session } = await agent({ log, tools: [big], script, clock: { now: () => 1 } });
    await session.send("go");
    const lines = await log.read(session.id);
    const step = (n) => lines.slice(3 + 4 * n, 7 + 4 * n).join("").length;
    expect(step(2)).toBeLessThan(1500);
    expect(step(23)).toBe(step(2));
  });

  test("with a later release's event can be read but not resumed", async () => {
    skipReplay();
    const { seal } = await import("../../src/core/log/chain.js");
    const { session, runner } = await agent({ script: ["Hi."] });
    await session.send("hi");
    await runner.log.append(session.id, [
      seal(session.id, session.state.head, 0, { type: "novelty" }),
    ]);
    expect((await runner.openSession(session.id)).state.status).toBe("done");
    await expect(session.send("more")).rejects.toMatchObject({ code: "unsupported_log" });
  });
});

test("snapshots keep the identity of what has not changed", async () => {
  const { session } = await agent({ tools: [tool("a")], script: [calls("a"), "One.", "Two."] });
  await session.send("first");
  const before = session.state;
  expect(session.state).toBe(before);
  await session.send("second");
  expect(session.state.calls).toBe(before.calls);
  expect(session.state.turns[0]).toBe(before.turns[0]);
  expect(before.turns).toHaveLength(1);
});

test("a subscriber that throws does not break the run", async () => {
  const report = vi.spyOn(console, "error").mockImplementation(() => {});
  const { session } = await agent({ script: ["Hi."] });
  session.subscribe(() => {
    throw new Error("oops");
  });
  expect((await session.send("hi")).status).toBe("done");
  expect(report).toHaveBeenCalled();
  report.mockRestore();
});

describe("trace quotas", () => {
  const search = (run) => tool("search", { effect: "read", tags: ["read"], run });

  test('refuse "done" and say what is missing, until enough calls have succeeded', async () => {
    const failing = search(({ q }) => {
      if (q === "bad") throw new ToolCallError("no", "No.");
    });
    const script = [
      "Done?",
      calls(["search", { q: "a" }], ["search", { q: "bad" }]),
      "Done?",
      calls(["search", { q: "b" }]),
      "Done.",
    ];
    const { session } = await agent({
      tools: [failing],
      script,
      profile: { traceRequirements: { read: 2 } },
    });
    expect((await session.send("go")).status).toBe("done");
    const notices = session.state.messages.filter(({ role }) => role === "notice");
    expect(notices.map(({ content }) => /have (\d) of 2; use search/.exec(content)[1])).toEqual([
      "0",
      "1",
    ]);
    expect(session.state.quotas).toEqual([{ tag: "read", have: 2, need: 2 }]);
  });

  test("stop the turn after three refusals in a row", async () => {
    const { session, proposer } = await agent({
      tools: [search()],
      script: () => "Trust me.",
      profile: { traceRequirements: { read: 1 } },
    });
    expect(await session.send("go")).toMatchObject({
      status: "stopped",
      reason: "max_refused_finishes",
      text: "Trust me.",
      error: { code: "trace_requirements_not_met", message: expect.stringContaining('"read"') },
    });
    expect(proposer.requestCount).toBe(3);
  });
});

describe("a tool", () => {
  test("that hangs times out, and is told to stop", async () => {
    let signal;
    const hung = tool("hung", { run: (_, ctx) => ((signal = ctx.signal), never()) });
    const { session } = await agent({
      tools: [hung],
      profile: { timeoutMs: 5 },
      script: [calls("hung"), "Sorry."],
    });
    expect((await session.send("go")).status).toBe("done");
    expect(codes(session)).toEqual(["timeout"]);
    expect(signal.aborted).toBe(true);
  });

  test("that throws tells the model nothing but tool_error, unless it throws ToolCallError", async () => {
    const raise = (error) => () => Promise.reject(error);
    const tools = [
      tool("a", { run: raise(new Error("password=hunter2")) }),
      tool("b", { run: raise(new ToolCallError("sold_out", "None left.")) }),
    ];
    const { session } = await agent({ tools, script: [calls("a", "b"), "Sorry."] });
    await session.send("go");
    expect(codes(session)).toEqual(["tool_error", "sold_out"]);
    expect(JSON.stringify(session.state.messages)).not.toContain("hunter2");
    expect(session.state.calls[0].outcome.cause).toBe("Error: password=hunter2");
  });

  test("runs along with consecutive reads, and alone if it writes", async () => {
    const order = [];
    const both = deferred();
    const note = (name, wait) => async () => {
      order.push(`+${name}`);
      await wait?.();
      order.push(`-${name}`);
    };
    const tools = [
      tool("slow", { effect: "read", run: note("slow", () => both.promise) }),
      tool("fast", {
        effect: "read",
        run: () => note("fast")().then(() => void setTimeout(() => both.resolve())),
      }),
      tool("write", { run: note("write") }),
    ];
    const { session } = await agent({ tools, script: [calls("slow", "fast", "write"), "Done."] });
    await session.send("go");
    expect(order.join(" ")).toBe("+slow +fast -fast -slow +write -write");
    const outcomes = (await session.events()).filter(({ type }) => type === "outcome");
    expect(
      outcomes.map(({ call }) => session.state.calls.find(({ id }) => id === call).tool),
    ).toEqual(["fast", "slow", "write"]);
    expect(
      session.state.messages.filter(({ role }) => role === "tool").map((each) => each.tool),
    ).toEqual(["slow", "fast", "write"]);
  });

  test("outside the profile, or not installed, is refused with the valid names", async () => {
    const secret = tool("secret");
    const { session } = await agent({
      tools: [tool("open"), secret],
      profile: { tools: ["open"] },
      script: [calls("secret", "ghost"), "Oh."],
    });
    await session.send("go");
    expect(codes(session)).toEqual(["tool_not_allowed", "unknown_tool"]);
    expect(lastTold(session)).toContain("Available tools: open.");
    expect(secret.runs).toEqual([]);
  });
});

describe("misuse", () => {
  test.each([
    [
      "a session id with a path",
      ({ runner }) => runner.createSession({ id: "../x" }),
      "invalid_argument",
    ],
    [
      "a misspelled option",
      ({ runner }) => runner.createSession({ profle: "test" }),
      "invalid_argument",
    ],
    [
      "a context that is not JSON",
      ({ runner }) => runner.createSession({ context: { at: new Date() } }),
      "invalid_argument",
    ],
    [
      "an unknown profile",
      ({ runner }) => runner.createSession({ profile: "tset" }),
      "unknown_profile",
    ],
    [
      "a session that does not exist",
      ({ runner }) => runner.openSession("nope"),
      "session_not_found",
    ],
    ["an empty message", ({ session }) => session.send("  "), "invalid_argument"],
    ["a message that is not text", ({ session }) => session.send(17), "invalid_argument"],
    ["an unknown call", ({ session }) => session.approve("nope"), "unknown_call"],
  ])("%s throws a code and logs nothing", async (_, misuse, code) => {
    const made = await agent({});
    await expect(misuse(made)).rejects.toMatchObject({ name: "ControlError", code });
    expect(await types(made.session)).toEqual(["session"]);
    expect((await made.runner.log.list()).sessions).toHaveLength(1);
  });

  test("a second message while a run is going is busy", async () => {
    const reply = deferred();
    const { session } = await agent({ script: [() => reply.promise] });
    const first = session.send("one");
    await expect(session.send("two")).rejects.toMatchObject({ code: "busy" });
    reply.resolve("Hi.");
    expect((await first).status).toBe("done");
  });

  test("a misspelled runner option is refused", () => {
    expect(() => new LoopRunner({ registry: new ToolRegistry(), constraint: {} })).toThrow(
      'Did you mean "constraints"?',
    );
  });
});

test("createSession with an id that exists opens it, also in a race", async () => {
  const log = new MemoryEventLog();
  const [a, b] = await Promise.all(
    [1, 2].map((n) => runnerFor({ log }).runner.createSession({ id: "s", context: { n } })),
  );
  expect(a.state.context).toEqual(b.state.context);
  expect(await log.read("s")).toHaveLength(1);
});

test("a proposer that changes its messages changes nothing else", async () => {
  const meddle = ({ messages }) => `${messages.unshift({ role: "system" })}`;
  const { session } = await agent({ script: meddle });
  await session.send("one");
  expect((await session.send("two")).text).toBe("4");
  expect(session.state.messages.map(({ role }) => role).join()).toBe(
    "user,assistant,user,assistant",
  );
});

test("calls that queue up do not make a slow constraint start again", async () => {
  const [asked, gate] = [deferred(), deferred()];
  const slow = vi.fn(() => (asked.resolve(), gate.promise));
  const { session } = await agent({ tools: [tool("a")], constraints: { slow } });
  const first = session.call("a", { n: 1 });
  await asked.promise;
  const second = session.call("a", { n: 2 });
  await until(session, (state) => state.calls.length === 2);
  gate.resolve();
  await Promise.all([first, second]);
  expect(slow).toHaveBeenCalledTimes(2);
});

test("an owner's sessions are each listed once, however the store orders ties", async () => {
  const { runner } = runnerFor({ clock: { now: () => 1 } });
  for (const id of "abcde") await runner.createSession({ id, owner: id === "d" ? "other" : "me" });
  const { sessions } = await runner.log.list();
  runner.log.list = async () => ({ sessions: sessions.toReversed() });
  const first = await runner.listSessions({ owner: "me", limit: 2 });
  const second = await runner.listSessions({ owner: "me", limit: 2, cursor: first.cursor });
  expect([...first.sessions, ...second.sessions].map(({ id }) => id).join("")).toBe("ecba");
  expect(second.cursor).toBeUndefined();
});
