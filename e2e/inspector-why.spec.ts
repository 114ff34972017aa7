import { button, expect, expectAccessible, LOOK, refund, row, test } from "./support/inspector.js";

const whyOf = (tab) => tab.getByRole("region", { name: "Why", exact: true });

test("says why a call was refused or allowed, and leads to the evidence", async ({ show }) => {
  const tab = await show({ script: [refund(1), LOOK, refund(40)] });
  const why = whyOf(tab);
  const rule = why.getByRole("group", { name: "Rule look-first" });
  await row(tab, "amount: 1").click();
  await expect(rule).toContainText("did not hold");
  expect(JSON.parse(await rule.locator("pre").innerText())).toEqual(
    await tab.evaluate(() => support.rules[0]),
  );
  await expect(why.locator("details", { hasText: "Told to the model" })).toContainText(
    await tab.evaluate(() => session.state.messages[2].content),
  );
  await expectAccessible(tab);

  await row(tab, "amount: 40").click();
  await expect(why).toContainText("Every rule that applied held.");
  await expect(why).toContainText("args.amount <= 100 was true.");
  await rule.getByRole("button", { name: "get_order" }).press("Enter");
  await expect(why.getByRole("heading", { level: 2 })).toHaveText("get_order");
  await expect(why).toContainText("No rule applied.");
  await expect(why).toBeFocused();
  await expect(tab.getByRole("row", { selected: true })).toContainText("get_order");
});

test("shows the approver, the edit, and the setting behind a built-in check", async ({ show }) => {
  const script = [LOOK, refund(148), refund(2)];
  const tab = await show({ script, profile: { toolQuotas: { refund: 1 } } });
  await tab.evaluate(() => {
    const args = { orderId: "17", amount: 120 };
    return session.approve(session.state.pending[0].id, { by: "lead", note: "Less postage", args });
  });
  const why = whyOf(tab);
  await row(tab, "amount: 120").click();
  await expect(why).toContainText(/Approved with edited arguments by lead.*Less postage/);
  await expect(why.getByRole("group", { name: "Decided again" })).toContainText(/large.*approved/);
  await expect(why).toContainText(/Arguments as proposed.*148/s);
  await row(tab, "amount: 2").click();
  await expect(why).toContainText('"tool_quotas": { "refund": 1 }');
});

test("explains a refused finish, votes, classification and a new policy", async ({ show }) => {
  const script = [...Array(3).fill("Too soon."), LOOK, refund(5), LOOK];
  const tab = await show({ script, profile: { proposalN: 3, traceRequirements: { read: 1 } } });
  const why = whyOf(tab);
  await row(tab, "Too soon.").click();
  await expect(why).toContainText('"trace_requirements": { "read": 1 }');
  await expect(why).toContainText("You cannot finish yet. Still needed: 1 more");
  await row(tab, "Consensus").click();
  await expect(why.getByRole("listitem")).toHaveText([/2 votesget_order.*won/, /1 voterefund/]);
  await row(tab, "Turn 1").click();
  await expect(why.getByRole("group", { name: "Classification" })).toContainText(/refund.*0\.92/);
  await expectAccessible(tab);

  await tab.evaluate(async () => {
    const next = runnerOf({ log: runner.log, profile: { rules: [support.rules[0]] } });
    await (await next.openSession("main")).send("Thanks");
  });
  await row(tab, "Turn 2").click();
  const changed = why.getByRole("group", { name: "Policy changed" });
  await expect(changed).toContainText("proposal_n 3 → 1");
  await expect(changed).toContainText("Removed rule large");
  await expect(why.getByRole("group", { name: "Classification" })).toHaveCount(0);
});

test("shows a result of 250 KB a piece at a time, with markup as text", async ({ show }) => {
  const tab = await show({
    script: [
      ["get_order", { size: 18_000 }],
      ["<img src=y>", {}],
    ],
  });
  const why = whyOf(tab);
  await row(tab, "size: 18000").click();
  await why.getByText("Result", { exact: true }).click();
  const shown = why.locator("pre", { hasText: "<img src=x>" });
  const length = async () => (await shown.textContent()).length;
  await expect.poll(length).toBe(8000);
  await why.getByRole("button", { name: "Show more" }).click();
  await expect.poll(length).toBe(16_000);
  await expect(button(why, "Copy all")).toBeVisible();
  await expect(tab.locator("img")).toHaveCount(0);
  await row(tab, "<img src=y>").click();
  await expect(why.getByRole("heading", { level: 2 })).toHaveText("<img src=y>");
});

test("tells a rule that could not be evaluated from one that was false", async ({ show }) => {
  const tab = await show({ script: [["refund", { orderId: "17" }]] });
  await row(tab, "orderId").click();
  const rule = whyOf(tab).getByRole("group", { name: "Rule large" });
  await expect(rule).toContainText("could not be evaluated");
  await expect(rule).not.toContainText("was false");
});

test("arguments cannot reorder what is shown", async ({ show }) => {
  const tab = await show({ script: [["refund", { orderId: "\u202e71", amount: 1 }]] });
  const call = tab.getByRole("row").filter({ hasText: '"\\u202e71"' });
  await call.click();
  await expect(tab.locator("pre").filter({ hasText: '"orderId": "\\u202e71"' })).toBeVisible();
});

test("no mark that reorders text reaches the screen from any part of a log", async ({ show }) => {
  const marked = (text) => `${text}\u202e`;
  const rules = [{ id: marked("all"), tools: ["refund"], otherwise: "ask", reason: marked("Ask") }];
  const tab = await show({
    name: marked("support"),
    profile: { rules, instructions: marked("Be brief") },
    script: [marked("Hello"), [marked("tool"), { [marked("key")]: 1 }], refund(1), refund(2)],
  });
  await tab.setViewportSize({ width: 1400, height: 900 });
  await tab.evaluate(async ([text, by, note]) => {
    const { pending } = await session.send(text);
    await session.deny(pending[0].id, { by, note });
  }, ["Again", "lead", "No"].map(marked));
  const panel = tab.locator(".panel");
  await expect(panel).toContainText("Denied by lead\\u202e: No\\u202e");
  const unmarked = async () => expect(await panel.textContent()).not.toMatch(/\p{Bidi_Control}/u);
  for (const each of await tab.getByRole("rowgroup").getByRole("row").all()) {
    await each.click();
    await unmarked();
  }
  await button(tab, "What if").click();
  const editor = tab.getByRole("region", { name: "What if" }).getByRole("textbox");
  await editor.fill((await editor.inputValue()).replace('"ask"', '"reject"'));
  await expect(panel).toContainText("decisions would change");
  await button(tab, "Check all").click();
  await expect(panel).toContainText("That affects 1 of 1 session");
  await unmarked();
});
