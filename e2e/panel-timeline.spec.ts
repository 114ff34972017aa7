import { button, expect, grid, region, rows, test } from "./support/panel.js";

test("a call's row runs from proposal to outcome, with its waterfall", async ({
  storyTab: tab,
}) => {
  await expect(rows(tab)).toHaveText([
    /probably shipped.*trace_requirements_not_met.*reject/,
    /lookup order: 17.*allowokclient100 ms/,
    /wipe.*tool_not_allowed.*rejectnot run/,
    /lookup order: 18/,
    /refund.*rule: large Above \$100\. askwaiting/,
  ]);
  await tab.evaluate(async () => {
    clock.time += 2000;
    await session.approve(session.state.pending[0].id, { by: "lead" });
  });
  const refund = rows(tab).nth(4);
  await expect(refund).toHaveText(/Approved by lead.*allowokclient/);
  await expect(refund.getByRole("img")).toHaveAccessibleName(
    "model 300 ms, waiting 2.0 s, tool 100 ms",
  );
  // The turn took 4,100 ms: six proposals, three runs and the wait, which began at 1,700.
  await expect(grid(tab).locator(".is-turn")).toContainText("done4.1 s");
  const [all, wait] = await Promise.all(
    [".spans", ".waiting"].map((s) => refund.locator(s).boundingBox()),
  );
  expect((wait.x - all.x) / all.width).toBeCloseTo(17 / 41, 1);
  expect(wait.width / all.width).toBeCloseTo(20 / 41, 1);
});

test("classification, votes and a change of policy have rows", async ({ tab }) => {
  await tab.evaluate(async () => {
    const log = new MemoryEventLog();
    const routed = {
      classifier: { classify: () => ({ label: "billing", confidence: 0.9 }) },
      routing: { labels: { billing: { profile: "main" } }, fallback: { profile: "main" } },
    };
    const script = ["lookup", "refund", "lookup"].map((tool) => ({ calls: [{ tool }] }));
    const profile = { proposalN: 3, traceRequirements: {} };
    show(log);
    await (
      await runnerOn(log, script, { ...routed, profile }).createSession({ id: "s" })
    ).send("Hi");
    const later = runnerOn(log, [], { ...routed, profile: { ...profile, maxSteps: 5 } });
    await (await later.openSession("s")).send("Again");
  });
  await expect(grid(tab).getByRole("rowgroup").getByRole("row")).toHaveText([
    /Turn 1 Hi/,
    /Classified billing \(90%\) → main/,
    /Policy main2 tools · 1 rule/,
    /Consensus.*2 for lookup \(won\), 1 for refund/,
    /lookup/,
    /Done.*3 for “done”/,
    /Turn 2 Again/,
    /Policy changed mainDiffers in maxSteps$/,
    /Done/,
  ]);
});

test("filters by verdict, tool and text, and keeps up as calls change", async ({
  storyTab: tab,
}) => {
  await button(tab, "Refused").click();
  await expect(rows(tab)).toHaveText([/Done/, /wipe/]);
  await button(tab, "Asked").click();
  await expect(rows(tab)).toHaveText([/refund/]);
  await button(tab, "Allowed").click();
  await expect(rows(tab)).toHaveText([/17/, /18/]);
  await button(tab, "Approve").click();
  await expect(rows(tab)).toHaveText([/17/, /18/, /refund/, /Done/]);
  await tab.getByLabel("Filter by text").fill("18");
  await tab.getByLabel("Filter by tool").selectOption("refund");
  await expect(rows(tab)).toHaveText([/refund/]);
  await tab.getByLabel("Filter by text").fill("kettle");
  await button(tab, "Clear the filters").click();
  await expect(rows(tab)).toHaveCount(6);
  await tab.getByLabel("Filter by text").fill("NOT_ALLOWED");
  await expect(rows(tab)).toHaveText([/wipe/]);
});

test("quotas lead to the calls that counted, and budgets show their use", async ({
  storyTab: tab,
}) => {
  await expect(region(tab, "Budgets")).toContainText(
    "steps 5/10calls 4/128tokens 250/1,000refund 0/1",
  );
  await button(region(tab, "Trace quotas"), "read have 2, need 2 met").click();
  await expect(rows(tab)).toHaveText([/lookup order: 17/, /lookup order: 18/]);

  // A link to a row that the filter hides clears the filter.
  await region(tab, "Why is it stuck?").getByRole("button", { name: "refund" }).click();
  await expect(grid(tab).getByRole("row", { selected: true })).toContainText("refund");
  await button(tab, "Approve").click();
  await expect(region(tab, "Budgets")).toContainText("refund 1/1 used up");
});

test("time travel shows calls and quotas as they stood, and takes no action", async ({
  storyTab: tab,
}) => {
  const quotas = region(tab, "Trace quotas");
  const slider = tab.getByRole("slider", { name: "Event" });
  const dispatch = await tab.evaluate(
    async () => (await session.events()).find((e) => e.type === "dispatch").seq,
  );
  await slider.fill(String(dispatch));
  await expect(rows(tab)).toHaveText([/Done/, /lookup.*running/]);
  await expect(quotas).toContainText("have 0, need 2unmet");
  await slider.press("ArrowRight");
  await expect(quotas).toContainText("have 1, need 2unmet");
  await expect(tab.getByText("As it stood after outcome")).toBeVisible();
  await slider.press("Home");
  await expect(tab.getByText("Nothing proposed yet")).toBeVisible();

  // The present moves on, and the past stays where it is until the slider is moved.
  const asked = await tab.evaluate(async () => {
    const { head, pending } = session.state;
    await session.approve(pending[0].id);
    return head.seq;
  });
  await expect(slider).not.toHaveAttribute("max", String(asked));
  await expect(rows(tab)).toHaveCount(0);
  await slider.fill(String(asked));
  await expect(region(tab, "Why is it stuck?")).toContainText("Waiting for approval");
  await expect(button(tab, "Approve")).toHaveCount(0);
  await slider.fill(String(asked + 2));
  await expect(rows(tab).last()).toContainText("Approved");
  await button(tab, "Back to now").click();
  await expect(rows(tab)).toHaveCount(6);
});

test.describe("a long session", () => {
  test.beforeEach(({ tab }) =>
    tab.evaluate(async () => {
      window.log = new MemoryEventLog();
      window.session = await runnerOn(log).createSession({ id: "long" });
      for (let n = 1; n <= 1000; n++) await session.call("lookup", { n });
    }),
  );

  test("renders few rows, and follows its end only while it rests there", async ({ tab }) => {
    await tab.evaluate(() => show(log));
    await expect(rows(tab).last()).toContainText("n: 1000");
    expect(await rows(tab).count()).toBeLessThan(40);
    await expect(tab.getByText("chain intact")).toBeVisible();
    await tab.evaluate(() => session.call("lookup", { n: 1001 }));
    await expect(rows(tab).filter({ hasText: "n: 1001" })).toBeInViewport();

    await grid(tab).press("Home");
    await tab.evaluate(() => session.call("lookup", { n: 1002 }));
    await expect(tab.getByText("1,002 calls")).toBeVisible();
    await expect(rows(tab).first()).toContainText("n: 1 →");
  });

  test("takes a command through its runner", async ({ tab }) => {
    await tab.evaluate(async () => {
      await session.call("refund", { amount: 148 });
      show(runnerOn(log));
    });
    await button(tab, "Approve").click();
    await expect(rows(tab).last()).toHaveText(/refund.*allowok/);
  });

  for (const [damage, to] of [
    ["changed", '"n":-5'],
    ["broken", '"n":'],
  ]) {
    test(`with a ${damage} line is shown with a warning, and cannot be driven`, async ({ tab }) => {
      await tab.evaluate(async (text) => {
        await session.call("refund", { amount: 148 });
        const read = log.read.bind(log);
        log.read = async (...args) => (await read(...args)).map((l) => l.replace('"n":500', text));
        show(runnerOn(log));
      }, to);
      await expect(tab.getByText("chain not intact")).toBeVisible();
      await expect(tab.getByText(/is damaged at line \d+/)).toBeVisible();
      await expect(rows(tab).last()).toContainText(damage === "changed" ? "refund" : "n: 499");
      await expect(button(tab, "Approve")).toHaveCount(0);
    });
  }
});
