import { expect, test, timeline } from "./fixtures.js";

/** Sends a message, finds it again after a reload, and opens the panel on it. */
async function expectChat(page, url) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const said = ["Refund me", "refund: rejected", "refund: ok", "Refunded."];
  await page.goto(url);
  await page.getByRole("button", { name: "Ask" }).click();
  await expect(page.locator("main p")).toHaveText(said);
  await page.reload();
  await expect(page.locator("main p")).toHaveText(said);
  await page.getByRole("button", { name: "Open toolcallcontrol devtools" }).click();
  await expect(timeline(page)).toContainText("small");
  await expect(page.locator(".panel")).toHaveCSS("font-size", "12px");
  expect(errors).toEqual([]);
}

test("a Vite app runs under a strict CSP", async ({ app, page }) => {
  const vite = "node_modules/.bin/vite";
  app.run(vite, ["build", "vite"]);
  const violations = [];
  await page.exposeFunction("report", (directive) => violations.push(directive));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => report(event.effectiveDirective)),
  );
  const url = await app.serve(vite, ["preview", "vite", "--host", "127.0.0.1", "--port", "0"]);
  await expectChat(page, url);

  // A violation on purpose. Reports come in order, so this one shows that none came before it.
  await page.evaluate(() => void (new Image().src = "/forbidden.png"));
  await expect.poll(() => violations).toEqual(["img-src"]);
});

test("a Next.js build serves the handler, the hooks and the panel", async ({ app, page }) => {
  const next = "node_modules/.bin/next";
  expect(app.run(next, ["build", "next"])).not.toMatch(/warning/i);
  await expectChat(page, await app.serve(next, ["start", "next", "-H", "127.0.0.1", "-p", "0"]));
});
