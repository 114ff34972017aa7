// Installs what `npm start` and `npm test` need, so that both work on a fresh clone.
import { execSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { findChromium } from "./chromium.js";

const run = (command) => execSync(command, { stdio: "inherit" });
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const canUseApt = process.getuid?.() === 0 && existsSync("/usr/bin/apt-get");
const apt = (name) =>
  run(`apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq ${name}`);

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  run("npm ci --ignore-scripts --no-audit --no-fund");
}

if (process.argv.includes("--browser") && !findChromium()) {
  if (canUseApt) apt("chromium");
  else run("npx playwright install chromium");
}
