import { test as base, expect } from "@playwright/test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { emptyProject, installPacked, readmeExample } from "../installed.js";

/**
 * `packed` has the tarball and nothing else. `app` has it with all that the sample apps need, and
 * their files.
 */
export const test = base.extend({
  packed: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads dependencies from the pattern.
    async ({}, use) => {
      const project = installPacked();
      await use(project);
      project.remove();
    },
    { scope: "worker" },
  ],
  app: [
    async ({ packed }, use) => {
      const project = emptyProject({ NEXT_TELEMETRY_DISABLED: "1", NO_COLOR: "1" });
      project.install(packed.tarball, "zod@4", "react@19", "react-dom@19", "vite@8", "next@16");
      cpSync(join(import.meta.dirname, "apps"), project.folder, { recursive: true });
      await use(project);
      project.remove();
    },
    { scope: "worker" },
  ],
});

/** What a new user does first: the README's example, then `tcc demo`. */
export async function expectFirstSteps(project, page, node = process.execPath) {
  const { code, printed } = readmeExample();
  expect(project.node(code, node).split("\n")).toEqual(printed);

  await page.goto(await project.serve(node, ["node_modules/.bin/tcc", "demo", "--port", "0"]));
  await page.getByRole("textbox", { name: /message/i }).fill("Where is order 1043?");
  await page.getByRole("button", { name: "Send", exact: true }).click();
  await expect(timeline(page)).toContainText("get_order");
}

export const timeline = (page) => page.getByRole("grid", { name: "Timeline" });

export { expect };
