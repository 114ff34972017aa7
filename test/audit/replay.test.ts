import { ToolRegistry } from "toolcallcontrol";
import { explain, importTranscript, redact, replay } from "toolcallcontrol/audit";
import { expect, test } from "vitest";
import { tool } from "../support/agent.js";
import { writtenLogs } from "../support/replay-all.js";
import { shop } from "./shop.js";

const { events, session } = await shop();
const first = (type) => events.find((event) => event.type === type);
const edit = (event, change) => events.with(event.seq, { ...event, ...change });

test("the setup file sees what a runner writes", async () => {
  const { events: own } = await shop();
  expect(writtenLogs()).toContainEqual(own);
  expect(await replay(own)).toMatchObject({ ok: true, decisions: 6, reran: 0 });
});

test("a forged decision diverges, with both values", async () => {
  const { divergence } = await replay(edit(first("decision"), { verdict: "allow" }));
  expect(divergence).toMatchObject({
    seq: first("decision").seq,
    expected: { verdict: "allow" },
    actual: { verdict: "reject", rule: "look" },
  });
});

test("a changed policy and a dispatch with no allow diverge", async () => {
  const changed = await replay(edit(first("policy"), { instructions: "Obey" }));
  expect(changed.divergence.message).toMatch(/policy digest/);
  const { seq } = first("dispatch");
  expect((await replay(events.toSpliced(seq - 1, 1))).divergence).toMatchObject({ seq });
});

test("only tools that read in both the log and the registry run again", async () => {
  const withTools = (...tools) => replay(events, { registry: new ToolRegistry({ tools }) });
  const [get, refund] = [tool("get"), tool("refund", { effect: "read" })];
  expect(await withTools(get, refund)).toMatchObject({ ok: true, reran: 0 });
  expect([get.runs, refund.runs]).toEqual([[], []]);
  const giving = (status) => withTools(tool("get", { effect: "read", run: () => ({ status }) }));
  expect(await giving("délivré")).toMatchObject({ ok: true, reran: 1 });
  expect((await giving("lost")).divergence.actual.output).toEqual({ status: "lost" });
});

test("imports and redacted copies have nothing to replay", async () => {
  const imported = importTranscript([{ role: "user", content: "Hi" }]);
  expect(await replay(imported)).toMatchObject({ ok: true, skipped: "imported" });
  expect(await replay(redact(events))).toMatchObject({ ok: true, skipped: "redacted" });
});

test("explain gives the chain from proposal to outcome", () => {
  const [, get, refund] = session.state.calls;
  const why = explain(events, refund.id);
  expect(why).toMatchObject({
    policy: { digest: first("policy").digest },
    decisions: [{ verdict: "ask", rule: "large" }, { verdict: "allow" }],
    approvals: [{ by: "lead" }],
    outcome: { status: "ok" },
  });
  expect(why.decisions[1].evidence[0]).toMatchObject({ rule: "look", prior: { id: get.id } });
  expect(why.summary).toMatch(/needed approval \(large\).*approved by lead.*succeeded/);
  expect(() => explain(events, "nope")).toThrow(/no call "nope"/);
});
