import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { expect, test as base } from "./fixtures.js";

/** `show(options)` runs one scripted turn on e2e/pages/inspector.tsx, and gives its tab. */
export const test = base.extend<{ show: (options?: object) => Promise<Page> }>({
  show: ({ openTab }, use) =>
    use(async (options) => {
      const tab = await openTab("inspector");
      await tab.evaluate((given) => start(given), options);
      return tab;
    }),
});

export const LOOK = ["get_order", { orderId: "17" }];
export const refund = (amount) => ["refund", { orderId: "17", amount }];

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const row = (tab, text) => tab.getByRole("row").filter({ hasText: text }).first();

export async function expectAccessible(page: Page) {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    // Loading axe costs more than running it, so a page loads it once. The default mode, which is
    // for frames of other origins, would also open a second page and load it there.
    const axeSource = (await page.evaluate(() => "axe" in window)) ? ";" : undefined;
    const { violations } = await new AxeBuilder({ page, axeSource })
      .setLegacyMode()
      .options({ resultTypes: ["violations"] })
      .analyze();
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual(
      [],
    );
  }
}

export { expect };
