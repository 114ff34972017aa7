import { expect, test } from "./support/fixtures.js";

test("follows a bare log live, styled under a strict CSP, with markup as text", async ({
  openTab,
}) => {
  const tab = await openTab("panel");
  await tab.evaluate(() => void (window.runner = show()));
  await expect(tab.getByText("No sessions yet")).toBeVisible();
  await expect(tab.locator(".panel")).toHaveCSS("font-size", "12px");

  await tab.evaluate(async () => {
    window.session = await runner.createSession({ profile: "main" });
    await session.call("echo", { html: "<img src=x>" });
  });
  const quotas = tab.getByRole("region", { name: "Trace quotas" });
  await expect(quotas).toContainText("readhave 1, need 2unmet");
  await expect(tab.getByRole("table")).toContainText('html: "<img src=x>"');
  await expect(tab.locator("img")).toHaveCount(0);

  await tab.evaluate(() => session.call("echo", { n: 2 }));
  await expect(quotas).toContainText("readhave 2, need 2met");

  await tab.evaluate(() => void show());
  await expect(tab.getByText("No sessions yet")).toBeVisible();
});

test("names a log's failure, and recovers", async ({ openTab }) => {
  const tab = await openTab("panel");
  await tab.evaluate(() => {
    window.log = new MemoryEventLog();
    log.list = () => Promise.reject(new Error("The disk is gone."));
    show(log);
  });
  await expect(tab.getByRole("alert")).toContainText("The disk is gone.");
  await tab.evaluate(() => delete log.list);
  await tab.getByRole("button", { name: "Try again" }).click();
  await expect(tab.getByText("No sessions yet")).toBeVisible();
});
