import { copyFileSync, renameSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { world } from "./world.js";

const DONE = { order: 1, status: "done" };
const statuses = (state, id) => state.calls.filter(({ tool }) => tool === id).map((c) => c.status);

describe.skipIf(process.platform === "win32")("a follower takes over from a killed driver", () => {
  test.for([
    ["model", "refund", 1, ["ok"]],
    ["after get_order", "get_order", 2, ["ok"]],
    ["after restock", "restock", 2, ["ok"]],
    ["before refund", "refund", 0, ["unknown", "denied"]],
    ["after refund", "refund", 1, ["unknown", "denied"]],
    ["before mail", "mail", 0, ["error"]],
    ["after mail", "mail", 1, ["ok"]],
  ])("%s", async ([stopAt, tool, runs, expected], { annotate }) => {
    const { start, log, effects, audit } = world();
    const driver = start({ stopAt });
    await driver.reached(stopAt);
    const before = await log.read("a");
    const follower = start({ follow: true, to: 1 });
    await follower.reached("following");
    expect(await log.read("a")).toEqual(before);

    const killedAt = Date.now();
    await driver.kill();
    await follower.closed;
    expect(follower.said.at(-1)).toEqual(DONE);
    expect(effects(tool)).toHaveLength(runs);
    expect(statuses(await audit(), tool)).toEqual(expected);
    const [first] = await log.read("a", { from: before.length });
    await annotate(`First event ${JSON.parse(first).at - killedAt} ms after the kill`);
  });
});

describe.skipIf(process.platform === "win32")("a paused driver is cancelled, then woken", () => {
  async function cancelAt(stopAt) {
    const it = world();
    const driver = it.start({ stopAt, to: 1 });
    await driver.reached(stopAt);
    const session = await it.open();
    expect(await session.cancel()).toMatchObject({ status: "cancelled" });
    const from = session.state.head.seq + 1;
    await driver.wake();
    expect(driver.said.findLast((line) => line.order)).toEqual({ order: 1, status: "cancelled" });
    const added = (await it.log.read("a", { from })).map((line) => JSON.parse(line));
    const effects = it.effects();
    expect(await it.finish()).toEqual({ order: 2, status: "done" });
    return { added, effects, state: await it.audit() };
  }

  test("the model's reply is dropped", async () => {
    const { added, effects } = await cancelAt("model");
    expect([added, effects]).toEqual([[], []]);
  });

  test.for(["sync refund", "before refund", "after refund"])(
    "%s: the write is unknown, and its result settles it",
    async (point) => {
      const { added, effects, state } = await cancelAt(point);
      const refunds = effects.filter(({ tool }) => tool === "refund");
      expect(statuses(state, "refund")).toEqual(["unknown", "ok"]);
      // A driver that wakes in its sync may hear of the cancel before it starts the tool.
      if (point !== "sync refund") expect(refunds).toHaveLength(1);
      const { id } = state.calls.find(({ tool }) => tool === "refund");
      expect(added).toMatchObject([
        { type: "settlement", call: id, ran: refunds.length === 1, late: true },
      ]);
      expect(effects.map(({ tool }) => tool)).not.toContain("mail");
    },
  );
});

describe.skipIf(process.platform === "win32")("a failing disk", () => {
  test("a file-size limit stops the run wherever it falls, and the run resumes", async () => {
    const heldBack = new Set();
    // A block is shorter than a decision and its dispatch, so a limit falls in each such append.
    for (let blocks = 1; ; blocks++) {
      const { finish, audit, effects } = world();
      const last = await finish({ blocks });
      if (last.status === "done") break;
      expect(last).toEqual({ error: "storage_full", fault: "storage_full" });
      const call = (await audit()).calls.find(({ answer }) => !answer);
      if (call && !call.dispatch) {
        expect(effects(call.tool)).toEqual([]);
        heldBack.add(call.tool);
      }
      expect(await finish()).toEqual(DONE);
      await audit();
    }
    expect([...heldBack]).toEqual(expect.arrayContaining(["restock", "refund", "mail"]));
  });

  test.for([
    ["get_stock", 1, ["ok"]],
    ["refund", 0, ["unknown", "denied"]],
  ] as const)(
    "an injected sync error keeps %s from starting, in any process",
    async ([tool, runs, end]) => {
      const { finish, file, effects, audit } = world();
      const failed = { error: "storage_error", fault: "storage_error" };
      expect(await finish({ failAt: `sync ${tool}` })).toEqual(failed);
      expect(await finish()).toEqual(failed);
      expect(effects(tool)).toEqual([]);

      copyFileSync(file, `${file}.copy`);
      renameSync(`${file}.copy`, file);
      expect(await finish()).toEqual(DONE);
      expect(effects(tool)).toHaveLength(runs);
      expect(statuses(await audit(), tool)).toEqual(end);
    },
  );
});
