import type { Page } from "@playwright/test";
import { expect, test as base } from "./fixtures.js";

/** `tab` is e2e/pages/panel.tsx with nothing shown. `storyTab` shows its story, from a runner. */
export const test = base.extend<{ tab: Page; storyTab: Page }>({
  tab: async ({ openTab }, use) => use(await openTab("panel")),
  storyTab: async ({ tab }, use) => {
    await tab.evaluate(async () => {
      Object.assign(window, await story((window.log = new MemoryEventLog())));
      show(runner);
    });
    await expect(rows(tab)).toHaveCount(5);
    await use(tab);
  },
});

export const grid = (tab) => tab.getByRole("grid", { name: "Timeline" });
/** The rows of calls and steps. */
export const rows = (tab) => grid(tab).locator(".is-call, .is-step");
export const sessions = (tab) => tab.getByRole("listbox", { name: "Sessions" }).getByRole("option");
export const region = (tab, name) => tab.getByRole("region", { name, exact: true });

export { button, expectAccessible } from "./inspector.js";
export { expect };
