import { expect, test } from "vitest";
import { calls, deferred, tool } from "../support/agent.js";
import { ran } from "./support.js";

const tools = [tool("a"), tool("b")];
const [A, B] = [calls("a"), calls("b")];
const aggregators = { last: (samples) => samples.at(-1), stranger: () => ({ calls: [] }) };
const voting = (profile, script) =>
  ran({
    tools,
    aggregators,
    profile: { proposalN: 3, ...profile },
    script: [...script, "Done", "Done", "Done"],
  });

test.each([
  ["a majority", {}, [B, A, A], ["a"], "finished"],
  ["a tie", {}, [A, B, "Done"], [], "no_consensus"],
  ["calls in another order", {}, [calls("a", "b"), calls("b", "a"), A], [], "no_consensus"],
  ["too few agreeing", { minAgreement: 3 }, [A, A, B], [], "no_consensus"],
  ["a retry", { maxRetriesOnNoConsensus: 1 }, [A, B, "Done", B, B, A], ["b"], "finished"],
  [
    "retries used up",
    { maxRetriesOnNoConsensus: 1 },
    [A, B, "Done", A, B, "Done"],
    [],
    "no_consensus",
  ],
  ["abstentions", {}, [new Error("Down"), { ...B, truncated: true }, A], ["a"], "finished"],
  [
    "abstentions, with least agreement",
    { minAgreement: 2 },
    [new Error("Down"), {}, A],
    [],
    "no_consensus",
  ],
  ["unreadable arguments", { minAgreement: 2 }, [A, calls(["a", '{"x":']), B], [], "no_consensus"],
  ["only failures", {}, Array(3).fill(new Error("Down")), [], "model_error"],
  ["first", { aggregate: "first" }, [B, A, A], ["b"], "finished"],
  ["a custom aggregator", { aggregate: "last" }, [A, A, B], ["b"], "finished"],
  ["an aggregator that invents a sample", { aggregate: "stranger" }, [A, A, A], [], "model_error"],
])("%s", async (_, profile, script, chosen, reason) => {
  const { session, result } = await voting(profile, script);
  expect([session.state.calls.map((call) => call.tool), result.reason]).toEqual([chosen, reason]);
});

test("text and key order do not count, the earliest wins, and votes and usage are logged", async () => {
  const usage = { inputTokens: 10, outputTokens: 1 };
  const { session } = await voting({}, [
    { ...B, usage },
    { text: "Early", ...calls(["a", '{"x":1,"y":2}']), usage },
    { text: "Late", ...calls(["a", { y: 2, x: 1 }]), usage },
  ]);
  expect(session.state.steps[0]!.proposal).toMatchObject({
    text: "Early",
    usage: { inputTokens: 30, outputTokens: 3 },
    votes: { groups: [{ count: 1 }, { count: 2 }], winner: 1, abstained: 0 },
  });
});

test("samples are taken concurrently", async () => {
  const all = deferred();
  const last = () => (all.resolve("Done"), "Done");
  expect((await voting({}, [() => all.promise, () => all.promise, last])).result.status).toBe(
    "done",
  );
});

test("an unknown aggregator stops a session from starting", async () => {
  await expect(voting({ aggregate: "majorty" }, [])).rejects.toThrow(/aggregate.*"majority"/);
});
