import { FileEventLog } from "toolcallcontrol/node";
import { expect, test } from "./support/fixtures.js";
import { runScriptedSession } from "./support/scripted-session.js";

test("a scripted session gives the same bytes in Node and in Chromium", async ({
  openTab,
}, info) => {
  const lines = await runScriptedSession(new FileEventLog(info.outputPath("sessions")));
  const events = lines.map((line) => JSON.parse(line));
  const all = (type: string) => events.filter((event) => event.type === type);
  expect(all("end").map((end) => end.status)).toEqual(["done", "done"]);
  expect(all("outcome").map((outcome) => outcome.status)).toEqual(["ok", "ok", "ok"]);
  expect(all("decision").filter((d) => d.verdict === "reject")).toMatchObject([
    { code: "trace_requirements_not_met" },
    { code: "unknown_tool" },
  ]);

  const tab = await openTab("parity");
  expect(await tab.evaluate(() => run())).toEqual(lines);
});

test("it gives them without the APIs that plain HTTP lacks", async ({ context, openTab }, info) => {
  await context.addInitScript(() => {
    delete Crypto.prototype.subtle;
    delete Crypto.prototype.randomUUID;
    delete Navigator.prototype.locks;
    delete Navigator.prototype.storage;
  });
  const tab = await openTab("parity");
  expect(await tab.evaluate(() => crypto.subtle)).toBeUndefined();
  const lines = await runScriptedSession(new FileEventLog(info.outputPath("sessions")));
  expect(await tab.evaluate(() => run())).toEqual(lines);
});

test("a JSON Schema tool and a rule work where eval is forbidden", async ({ context, openTab }) => {
  await context.addInitScript(() => {
    window.violations = [];
    addEventListener("securitypolicyviolation", (event) =>
      violations.push(event.violatedDirective),
    );
  });
  const tab = await openTab("strict-csp");
  await expect(tab.locator("body")).toHaveText('{"status":"done","ran":[{"amount":5}]}');
  await expect.poll(() => tab.evaluate(() => violations)).toEqual(["img-src"]);
});
