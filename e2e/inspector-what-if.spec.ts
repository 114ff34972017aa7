import { button, expect, expectAccessible, LOOK, refund, test } from "./support/inspector.js";

async function open(tab) {
  await button(tab, "What if").click();
  const pane = tab.getByRole("region", { name: "What if" });
  const editor = pane.getByRole("textbox");
  const logged = await editor.inputValue();
  const [here, stored] = ["This session", "All stored sessions"].map((name) =>
    pane.getByRole("group", { name }),
  );
  return { pane, editor, here, stored, edit: (a, b) => editor.fill(logged.replace(a, b)) };
}

test("shows mistakes with their paths, and the changes that backtest finds", async ({ show }) => {
  const script = [refund(1), LOOK, refund(40), refund(60)];
  const tab = await show({ script, profile: { maxSteps: 9 } });
  const { pane, editor, here, edit } = await open(tab);
  const written = JSON.parse(await editor.inputValue());
  expect(written).toEqual({ ...(await tab.evaluate(() => support)), max_steps: 9 });

  await edit("max_steps", "maxSteps");
  await expect(pane).toContainText(/maxSteps is not a known key.*max_steps/);
  await edit("args.amount", "arg.amount");
  await expect(pane).toContainText("rules[1].require is not valid CEL");
  await expect(here).toHaveCount(0);
  await expectAccessible(tab);
  await edit('["money"]', '["mony"]');
  await expect(pane).toContainText(/rules\[1\]\.tags\[0\] no allowed tool has the tag/);

  const profile = {
    tools: ["*"],
    rules: [{ id: "tiny", tags: ["money"], require: "args.amount < 50" }],
  };
  await editor.fill(JSON.stringify({ profiles: { other: { tools: [] }, support: profile } }));
  await expect(here.getByRole("status")).toHaveText("2 of 5 decisions would change.");
  await expect(here.getByRole("button")).toHaveText([
    /amount: 1reject→allow/,
    /amount: 60allow→reject.*if it still came to that.*tiny/,
  ]);
  const { calls } = await tab.evaluate(async (p) => backtest(await session.events(), p), profile);
  expect(calls.filter((call) => call.changed).map((call) => call.args.amount)).toEqual([1, 60]);
  await expectAccessible(tab);

  await tab.evaluate(() => session.call("refund", { orderId: "17", amount: 70 }));
  await expect(here.getByRole("status")).toHaveText("3 of 6 decisions would change.");
  await here.getByRole("button").first().click();
  await expect(tab.getByRole("row", { selected: true })).toContainText("amount: 1");
});

test("checks every stored session, with progress, and can be cancelled", async ({ show }) => {
  const tab = await show({ script: [LOOK, refund(10)] });
  await tab.evaluate(async (look) => {
    for (const [id, name, amount] of [
      ["big", "support", 80],
      ["bad", "support", 1],
      ["other", "sales", 90],
    ]) {
      const script = [look, ["refund", { orderId: "17", amount }]];
      await (await runnerOf({ log: runner.log, name, script }).createSession({ id })).send("Go");
    }
    await session.send("Thanks");
  }, LOOK);
  await expect(tab.getByRole("row").filter({ hasText: "Thanks" })).toBeVisible();
  const { here, stored, edit } = await open(tab);
  await edit("<= 100", "<= 50");
  await expect(here.getByRole("status")).toHaveText("None of 4 decisions would change.");

  await tab.evaluate(() => {
    const read = runner.log.read.bind(runner.log);
    const gate = new Promise((resolve) => (window.letThrough = resolve));
    runner.log.read = async (id, range) => {
      if (id === "big") await gate;
      if (id === "bad") throw new Error("Bad sector");
      return read(id, range);
    };
  });
  await button(stored, "Check all").click();
  await expect(stored.getByRole("progressbar")).toBeVisible();
  await button(stored, "Cancel").click();
  await expect(stored.getByRole("status")).toContainText(/Cancelled after [0-3] of 4\./);

  await tab.evaluate(() => letThrough());
  await button(stored, "Check all").click();
  await expect(stored.getByRole("status")).toHaveText(
    "1 of 7 decisions would change. That affects 1 of 2 sessions. 1 could not be read.",
  );
  await expect(stored).toContainText(/bad was not checked.*Bad sector/);
  await button(stored, "Check those too").click();
  await expect(stored.getByRole("status")).toContainText("2 of 3 sessions");
  await expectAccessible(tab);

  await stored.getByRole("button", { name: "big large" }).click();
  await expect(here.getByRole("button")).toHaveText([/amount: 80allow→ask/]);
  await expect(stored.getByRole("status")).toContainText("2 of 3 sessions");
});

test("shows what limits change and what was not tested", async ({ show }) => {
  const tab = await show({ script: [LOOK, refund(40)] });
  const { here, stored, edit } = await open(tab);
  await edit("{", '{ "max_steps": 1, "proposal_n": 3,');
  await expect(here).toContainText(/1 other change.*stop after step 1.*Not tested: consensus/);
  await button(tab, "Check all").click();
  await expect(stored).toContainText(/1 other change.*affects 1 of.*Not tested: consensus/);
});
