import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { WRITES } from "./shop.js";
import { world } from "./world.js";

const SEED = Number(process.env.CRASH_SEED ?? 1);

/** Park and Miller's generator. The seed fixes where each kill is aimed; the scheduler has a say. */
function generator(seed) {
  let state = (seed * 2_654_435_761) % 2_147_483_647;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

/** Where a kill landed, going by what it left behind. */
async function phaseOf({ file, open, effects }) {
  if (!existsSync(file) || !readFileSync(file, "utf8").endsWith("\n")) return "torn line";
  const { status, calls } = (await open()).state;
  if (status !== "running") return status === "waiting" ? "awaiting approval" : "between turns";
  const call = calls.find(({ answer }) => !answer);
  if (!call) return "model";
  if (!call.dispatch) return "deciding";
  if (!WRITES.includes(call.tool)) return `${call.manifest.effect} tool`;
  const ran = effects().some((effect) => effect.call === call.id);
  return ran ? "write, after its effect" : "write, before its effect";
}

/** Has `crash` end ten processes in a row on each session, then lets one finish, and audits it. */
async function campaign(sessions, crash) {
  const phases = {};
  const calls = [];
  async function run(index) {
    const random = generator(SEED * 1000 + index);
    const it = world();
    for (let round = 0; round < 10; round++) {
      expect(await crash(it, random), `seed ${SEED}, session ${index}`).toBe("SIGKILL");
      const phase = await phaseOf(it);
      phases[phase] = (phases[phase] ?? 0) + 1;
    }
    const order = it.nextOrder();
    expect(await it.finish()).toEqual({ order, status: "done" });
    const state = await it.audit();
    expect(state.turns.map(({ end }) => end.status)).toEqual(Array(order).fill("done"));
    expect(state.calls.filter(({ answer }) => !answer)).toEqual([]);
    calls.push(...state.calls);
  }
  for (let index = 0; index < sessions; index += 2) await Promise.all([run(index), run(index + 1)]);
  return { phases, calls };
}

describe.skipIf(process.platform === "win32")("SIGKILL", { timeout: 300_000 }, () => {
  test("200 kills at random moments repeat no write and lose no event", async ({ annotate }) => {
    const { phases, calls } = await campaign(20, ({ start }, random) => {
      // Counted from the child's progress and not from its start, so that load cannot bunch them.
      const [lines, delay] = [1 + Math.floor(random() * 32), random() * 2];
      const child = start();
      child.lines.on("line", () => {
        if (child.said.length !== lines) return;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delay);
        void child.kill();
      });
      return child.closed;
    });
    await annotate(`Kills by phase: ${JSON.stringify(phases)}`);

    expect(Object.keys(phases)).toEqual(
      expect.arrayContaining([
        "model",
        "read tool",
        "idempotent tool",
        "write, before its effect",
        "write, after its effect",
      ]),
    );
    // Each way of recovering was needed.
    expect(calls.some(({ status }) => status === "unknown")).toBe(true);
    expect(calls.some(({ outcome }) => outcome?.reconciled)).toBe(true);
    expect(calls.some(({ dispatch }) => dispatch?.attempt > 1)).toBe(true);
  });

  test("so do 40 kills in the middle of an append, with the write lock held", async () => {
    const { phases } = await campaign(4, ({ start }, random) => {
      const tearAt = { append: 2 + Math.floor(random() * 20), fraction: random() };
      return start({ tearAt }).closed;
    });
    expect(phases["torn line"]).toBeGreaterThan(30);
  });
});
