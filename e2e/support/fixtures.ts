import { test as base, expect, type Page } from "@playwright/test";
import { serveSite, type Site } from "./site.js";

interface Fixtures {
  /**
   * Opens e2e/pages/NAME.html in a new tab. A test's tabs share their storage, which starts empty.
   * An uncaught error or unhandled rejection in any of them fails the test.
   *
   * @example
   * const tab = await openTab();
   * await tab.evaluate(() => new tcc.IndexedDbEventLog().list());
   */
  openTab: (name?: string) => Promise<Page>;
}

export const test = base.extend<Fixtures, { site: Site }>({
  site: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads dependencies from the pattern.
    async ({}, use) => {
      const site = await serveSite();
      await use(site);
      await site.close();
    },
    { scope: "worker" },
  ],

  openTab: async ({ context, site }, use) => {
    const uncaught: Error[] = [];
    await use(async (name = "harness") => {
      const tab = await context.newPage();
      tab.on("pageerror", (error) => uncaught.push(error));
      await tab.goto(await site.url(name));
      return tab;
    });
    expect(uncaught).toEqual([]);
  },
});

export { expect };
