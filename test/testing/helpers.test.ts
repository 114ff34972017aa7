import { ToolCallError } from "toolcallcontrol";
import { importTranscript } from "toolcallcontrol/audit";
import {
  assertGoldenPath,
  assertQuotas,
  assertRefusals,
  assertToolOrder,
  measureSuccessRate,
  PlaybackProposer,
} from "toolcallcontrol/testing";
import { describe, expect, test } from "vitest";
import { agent, calls, codes, runnerFor, tool } from "../support/agent.js";

const look = ["look", { id: 1 }];
const refund = (amount) => ["refund", { id: 1, amount }];
const profile = {
  traceRequirements: { read: 1 },
  rules: [{ id: "look-first", tools: ["refund"], after: { tools: ["look"] }, reason: "Look." }],
};
const shop = (run?) => [tool("look", { tags: ["read"], run }), tool("refund")];
const script = (amount = 5) => [calls(refund(5)), "Done?", calls(look, refund(amount)), "Done."];

async function ran(options = {}, messages = ["Refund it"]) {
  const { session } = await agent({ tools: shop(), profile, script: script(), ...options });
  for (const message of messages) await session.send(message);
  return session;
}

function thrown(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error("It did not throw.");
}

describe("assertToolOrder", () => {
  test("takes a session, a state or events, and counts only what was dispatched", async () => {
    const session = await ran();
    for (const subject of [session, session.state, await session.events()]) {
      assertToolOrder(subject, ["look", { tool: "refund", args: { amount: 5 } }]);
      assertToolOrder(subject, ["refund"], { allowOthers: true });
      expect(() => assertToolOrder(subject, ["refund"])).toThrow("+ look");
      expect(() => assertToolOrder(subject, ["refund", "look"], { allowOthers: true })).toThrow(
        "-",
      );
    }
  });

  test("shows a diff, and why a call did not run", async () => {
    const session = await ran();
    const error = thrown(() => assertToolOrder(session, ["look", "notify"]));
    expect(error).toMatchObject({ actual: ["look", "refund"], expected: ["look", "notify"] });
    expect(error.message).toContain('  look {"id":1}\n- notify\n+ refund {"amount":5,"id":1}\n');
    expect(error.message).toContain("Not dispatched: refund (rejected): Look.");
    expect(() =>
      assertToolOrder(session, ["look", { tool: "refund", args: { amount: 6 } }]),
    ).toThrow('- refund {"amount":6}');
  });

  test("keeps a long diff short, and control characters out of it", () => {
    const tool_calls = Array.from({ length: 2000 }, () => ({
      function: { name: "a\u001b[2J\u202e" },
    }));
    const events = importTranscript([{ role: "assistant", tool_calls }]);
    expect(thrown(() => assertToolOrder(events, ["b"])).message).toMatch(
      /index 0:\n- b\n\+ a.\[2J/,
    );
    const { message } = thrown(() => assertToolOrder(events, Array(1999).fill("a\u001b[2J\u202e")));
    expect(message).toContain("… 1993 more");
    expect(message).not.toContain("\u001b");
    expect(message).not.toContain("\u202e");
  });

  test.each([[[]], [Promise.resolve([])], ["text"], [["a line"]], [undefined]])(
    "never passes on %o, which is no session",
    (subject) => expect(() => assertToolOrder(subject, [])).toThrow("Expected a session"),
  );
});

test("assertRefusals covers calls and finishes, in order", async () => {
  const session = await ran();
  const expected = [{ rule: "look-first" }, { tool: null, code: "trace_requirements_not_met" }];
  assertRefusals(session, expected);
  expect(() => assertRefusals(session, expected.toReversed())).toThrow("not the expected ones");
  expect(() => assertRefusals(session, [])).toThrow('"rule":"look-first","tool":"refund"} Look.');
});

test("assertQuotas checks least and most, and refuses a check that could not fail", async () => {
  const session = await ran();
  assertQuotas(session);
  assertQuotas(session, { toolQuotas: { refund: 1 } });
  const quotas = { traceRequirements: { read: 2 }, toolQuotas: { refund: 0 } };
  expect(thrown(() => assertQuotas(session, quotas))).toMatchObject({
    message: expect.stringMatching(/read: 1 succeeded.*least 2\n.*refund: 1 dispatched.*most 0/),
    actual: { traceRequirements: { read: 1 }, toolQuotas: { refund: 1 } },
    expected: quotas,
  });
  expect(() => assertQuotas(session, {})).toThrow("no quota");
  expect(() => assertQuotas(session, { toolQuotas: { refnud: 0 } })).toThrow('mean "refund"');
  const idle = await ran({ script: () => "Done." });
  expect(() => assertQuotas(idle)).toThrow("read: 0 succeeded");
});

test("assertGoldenPath notices arguments, verdicts, failures and, if asked, outputs", async () => {
  const golden = await (await ran()).events();
  const regrouped = [calls(refund(5)), "Well?", calls(look), calls(refund(5)), "Bye."];
  assertGoldenPath(await ran({ script: regrouped }), golden);

  const larger = await ran({ script: script(50) });
  expect(() => assertGoldenPath(larger, golden)).toThrow(
    '- refund {"amount":5,"id":1} -> ok\n+ refund {"amount":50,"id":1} -> ok',
  );
  assertGoldenPath(larger, golden, { ignoreArgs: ["amount"] });
  assertGoldenPath(larger, golden, { ignoreArgs: true });

  const lax = await ran({ profile: { ...profile, rules: [] } });
  expect(() => assertGoldenPath(lax, golden)).toThrow(/- refund .* rejected rule look-first/);
  const failing = await ran({
    tools: shop(() => Promise.reject(new ToolCallError("gone", "No."))),
  });
  expect(() => assertGoldenPath(failing, golden)).toThrow('+ look {"id":1} -> error gone');
  const other = await ran({ tools: shop(() => "other") });
  assertGoldenPath(other, golden);
  expect(() => assertGoldenPath(other, golden, { outputs: true })).toThrow("-> ok other");
});

describe("PlaybackProposer", () => {
  test("repeats a session in any number of others, with any number of samples", async () => {
    const odd = [calls(["look", "{oops"]), { ...calls(refund(9)), truncated: true }, "Bye."];
    const recorded = await ran({ script: [...script(), ...odd] }, ["One", "Two"]);
    const proposer = new PlaybackProposer(await recorded.events());
    for (let i = 0; i < 2; i++) {
      const session = await ran({ proposer }, proposer.userMessages);
      assertGoldenPath(session, recorded);
      expect(codes(session)).toEqual(codes(recorded));
    }
    const sampled = await ran({ proposer, profile: { ...profile, proposalN: 3 } });
    assertToolOrder(sampled, ["look", "refund"]);
  });

  test("skips the host's calls, and fails a run that outlasts the recording", async () => {
    const recorded = await ran({ profile: {}, script: ["Hello."] }, []);
    await recorded.call("look", {});
    await recorded.send("Hi");
    const session = await ran({ proposer: new PlaybackProposer(recorded) }, []);
    expect(await session.send("Hi")).toMatchObject({
      status: "failed",
      text: "Hello.",
      error: { code: "script_exhausted", message: expect.stringContaining("no reply 2") },
    });
  });
});

describe("measureSuccessRate", () => {
  test("counts checks that throw or return false, and any run that failed", async () => {
    const script = [calls(look), "A", "B", new Error("Down."), calls(look), "C"];
    const { runner } = runnerFor({ tools: shop(), script });
    const check = (session, { text }) => text !== "C" && assertToolOrder(session, ["look"]);
    const report = await measureSuccessRate(runner, "Go", { runs: 4, check });
    expect(report).toMatchObject({ runs: 4, passed: 1, rate: 0.25 });
    expect(report.interval).toEqual([expect.closeTo(0.0456, 3), expect.closeTo(0.6994, 3)]);
    expect(report.failures.map(({ reason }) => reason)).toEqual([
      expect.stringContaining("- look"),
      "The run is failed: Down.",
      "The check returned false.",
    ]);
    expect((await runner.openSession(report.failures[0].session)).state.turns[0].text).toBe("B");
  });

  test("keeps to its concurrency, and throws misuse", async () => {
    let [now, most] = [0, 0];
    const { runner } = runnerFor({
      async script() {
        most = Math.max(most, ++now);
        await new Promise((resolve) => setTimeout(resolve));
        now--;
        return "Done.";
      },
    });
    const measure = (options) => measureSuccessRate(runner, "Go", options);
    expect(await measure({ runs: 10, concurrency: 3 })).toMatchObject({ rate: 1, failures: [] });
    expect(most).toBe(3);
    await expect(measure({ runs: 0 })).rejects.toThrow("runs must be");
    await expect(measure({ runs: 2, session: { profile: "nope" } })).rejects.toThrow("nope");
  });
});
