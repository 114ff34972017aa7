import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findNode24 } from "../../../scripts/node24.js";
import { emptyProject, root } from "../installed.js";
import { expect, expectFirstSteps, test } from "./fixtures.js";

test(`the tarball runs on this Node, ${process.version}`, ({ app, page }) =>
  expectFirstSteps(app, page));

test("the tarball runs on Node 24, with node:sqlite", async ({ app, page }) => {
  const node = findNode24();
  const missing = "There is no Node 24. Set NODE24_PATH, or install micromamba.";
  if (!node && process.env.CI) throw new Error(missing);
  if (!node) console.warn(`Skipped: ${missing}`);
  test.skip(!node, missing);

  await expectFirstSteps(app, page, node);
  const onSqlite = (code) =>
    app.node(
      `import { DatabaseSync } from "node:sqlite";
      import { SqliteEventLog } from "toolcallcontrol/sqlite";
      import { refundRunner } from "./agent.js";
      const open = (path) => new SqliteEventLog(new DatabaseSync(path));
      const runner = refundRunner("server", open("sessions.db"));
      ${code}`,
      node,
    );
  onSqlite(`await (await runner.createSession({ id: "s", profile: "shop" })).send("Refund me");`);
  expect(onSqlite(`console.log((await runner.openSession("s")).state.status);`)).toBe("done");
});

test("the last commit installs from a git URL, with no compiler", async ({ page }) => {
  // Any native addon now has to be compiled, and cannot be.
  const project = emptyProject({ npm_config_build_from_source: "true", CC: "false", CXX: "false" });
  try {
    project.install(`git+${pathToFileURL(root).href}`, "zod@4");
    await expectFirstSteps(project, page);
  } finally {
    project.remove();
  }
});

test("the lock file has no download address and no path outside the checkout", () => {
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  const places = Object.entries(packages).flatMap(([path, { resolved = "" }]) => [path, resolved]);
  expect(places.filter((place) => /:|^\/|^\.\./.test(place))).toEqual([]);
});
