/* oxlint-disable no-empty-pattern -- Playwright reads a fixture's dependencies from the pattern. */
import { test as base, expect } from "@playwright/test";
import { buildSync } from "esbuild";
import { assertReplays } from "../../test/support/replays.js";
import { buildTcc, tccDemo } from "./demo-servers.js";

/** A script that gives a built page `storedLogs()`, which reads the sessions in its IndexedDB. */
const [{ text: READER }] = buildSync({
  entryPoints: ["e2e/pages/stored-logs.ts"],
  alias: { "#platform": "./src/core/json/platform.ts" },
  bundle: true,
  write: false,
}).outputFiles;

export const test = base.extend({
  viewport: { width: 1440, height: 900 },
  tcc: [({}, use) => buildTcc(use), { scope: "worker", timeout: 120_000 }],
  /** A `tcc demo` for this test alone, not yet started. */
  server: ({ tcc }, use) => tccDemo(tcc, use),
  page: async ({ page }, use) => {
    const uncaught = [];
    page.on("pageerror", (error) => uncaught.push(error));
    await use(page);
    expect(uncaught).toEqual([]);
    for (const tab of page.context().pages()) {
      if (tab.url().startsWith("http"))
        await assertReplays(await tab.evaluate(`${READER}; storedLogs()`));
    }
  },
});

const chat = (page) => page.getByRole("region", { name: "Support chat" });
export const button = (page, name) =>
  page.locator(".shop").getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name, exact: true });
export const order = (page, id) => page.getByRole("listitem", { name: `Order ${id}` });
export const reply = (page) => page.locator(".bubble.assistant:not(.typing)").last();
export const trouble = (page) => chat(page).getByRole("alert");
export const rows = (page) =>
  page.getByRole("grid", { name: "Timeline" }).locator(".is-call, .is-step");
export const sessions = (page) =>
  page.getByRole("listbox", { name: "Sessions" }).getByRole("option");
export const quotas = (page) => page.getByRole("region", { name: "Trace quotas" });

export const pick = (page, label) =>
  page.getByRole("group", { name: "Prompts to try" }).getByRole("button", { name: label }).click();

export async function say(page, text) {
  await chat(page).getByLabel("Message").fill(text);
  await button(page, "Send").click();
}
