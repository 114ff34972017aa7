import fc from "fast-check";
import { ToolCallError } from "toolcallcontrol";
import { expect, test } from "vitest";
import { z } from "zod";
import { agent, tool } from "../support/agent.js";

const TOOLS = {
  look: ["read", ["seen"]],
  check: ["read", ["seen", "test"]],
  edit: ["idempotent", ["edit"]],
  pay: ["write", ["money"]],
};
const RULES = [
  {
    id: "look-first",
    tools: ["pay"],
    after: { tools: ["look"], same: ["n"], since: { tags: ["edit"] } },
  },
  { id: "once", tools: ["pay"], once: ["n"] },
  { id: "large", tools: ["pay"], require: "args.n < 2", otherwise: "ask" },
  {
    id: "tested",
    on: "finish",
    when: "counts.edit > 0",
    after: { tags: ["test"], since: { tags: ["edit"] } },
  },
];
const small = (max) => fc.integer({ min: 1, max });
const profiles = fc.record({
  rules: fc.subarray(RULES),
  traceRequirements: fc.dictionary(fc.constantFrom("seen", "edit"), small(2), {
    noNullPrototype: true,
  }),
  toolQuotas: fc.dictionary(fc.constantFrom("look", "pay"), fc.nat(3), { noNullPrototype: true }),
  repeats: fc.constantFrom("changed", "never", "allow"),
  maxSteps: small(12),
  maxCalls: small(20),
  maxCallsPerStep: small(4),
});
const call = fc.record({
  tool: fc.constantFrom(...Object.keys(TOOLS), "look", "pay", "ghost"),
  args: fc.oneof(
    { weight: 9, arbitrary: fc.record({ n: fc.nat(2) }) },
    { weight: 1, arbitrary: fc.constantFrom("{", { m: 1 }) },
  ),
});
const replies = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: fc.record({ calls: fc.array(call, { maxLength: 4 }) }) },
    { weight: 1, arbitrary: fc.constant("Done.") },
  ),
  { minLength: 20, maxLength: 40 },
);

test("whatever the model and the profile, policy holds", async () => {
  const seen = { dispatches: 0, finishes: 0, refusals: new Set() };
  const property = fc.asyncProperty(
    profiles,
    replies,
    fc.infiniteStream(fc.nat(9)),
    async (profile, script, dice) => {
      // What really happened, recorded by the tools and never read from the log.
      const effects = [];
      const tools = Object.entries(TOOLS).map(([id, [effect, tags]]) =>
        tool(id, {
          effect,
          tags,
          input: z.object({ n: z.number() }),
          run({ n }, { callId }) {
            const roll = dice.next().value;
            effects.push({ id, n, tags, callId, ok: roll > 1, mayHaveRun: roll > 0 });
            if (roll < 2) throw roll === 0 ? new ToolCallError("no", "No.") : new Error("Broke.");
          },
        }),
      );
      const has = (id) => profile.rules.some((rule) => rule.id === id);
      const { session } = await agent({ tools, profile, script });
      const approved = new Set();

      for (let turn = 0; turn < 3; turn++) {
        let result = await session.send("go");
        while (result.status === "waiting") {
          const [{ id }] = result.pending;
          if (dice.next().value > 2) approved.add(id);
          result = await (approved.has(id) ? session.approve(id) : session.deny(id));
        }
        if (result.status !== "done") continue;
        seen.finishes++;
        for (const [tag, need] of Object.entries(profile.traceRequirements)) {
          expect(
            effects.filter(({ ok, tags }) => ok && tags.includes(tag)).length,
          ).toBeGreaterThanOrEqual(need);
        }
        if (has("tested") && effects.some(({ id, ok }) => id === "edit" && ok)) {
          const lastEdit = effects.findLastIndex(
            ({ id, mayHaveRun }) => id === "edit" && mayHaveRun,
          );
          expect(effects.findLastIndex(({ id, ok }) => id === "check" && ok)).toBeGreaterThan(
            lastEdit,
          );
        }
      }

      const events = await session.events();
      const dispatches = events.filter(({ type }) => type === "dispatch");
      expect(effects.map(({ callId }) => callId)).toEqual(dispatches.map((event) => event.call));
      for (const event of dispatches)
        expect(events[event.seq - 1]).toMatchObject({
          type: "decision",
          call: event.call,
          verdict: "allow",
        });
      for (const [id, most] of Object.entries(profile.toolQuotas))
        expect(effects.filter((each) => each.id === id).length).toBeLessThanOrEqual(most);
      for (const { index, steps } of session.state.turns) {
        expect(steps).toBeLessThanOrEqual(profile.maxSteps);
        expect(
          session.state.calls.filter((each) => each.turn === index && each.dispatch).length,
        ).toBeLessThanOrEqual(profile.maxCalls);
      }
      effects.forEach(({ id, n, callId }, i) => {
        const last = (name, flag) =>
          effects
            .slice(0, i)
            .findLastIndex((each) => each.id === name && each.n === n && each[flag]);
        if (profile.repeats === "never") expect(last(id, "id")).toBe(-1);
        if (id !== "pay") return;
        if (has("once")) expect(last("pay", "mayHaveRun")).toBe(-1);
        if (has("look-first"))
          expect(last("look", "ok")).toBeGreaterThan(last("edit", "mayHaveRun"));
        if (has("large") && n >= 2) expect(approved).toContain(callId);
      });
      expect(session.state.calls.filter(({ answer }) => !answer)).toEqual([]);
      seen.dispatches += dispatches.length;
      for (const { type, code, rule } of events)
        if (type === "decision" && code) seen.refusals.add(rule ?? code);
    },
  );
  await fc.assert(property, { seed: 20261225, numRuns: 400 });

  // The generators reach what the assertions are about.
  expect(seen.dispatches).toBeGreaterThan(1000);
  expect(seen.finishes).toBeGreaterThan(100);
  expect([...seen.refusals]).toEqual(
    expect.arrayContaining([
      ...RULES.map(({ id }) => id),
      "quota_exceeded",
      "repeated_call",
      "too_many_calls",
      "denied",
      "trace_requirements_not_met",
    ]),
  );
});
