// Installs the peers, builds the package, and runs the benchmark.
import { execFileSync, execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

if (Number.parseInt(process.versions.node) < 22) {
  console.error(
    `The peers need Node 22 or later, and this is ${process.version}. Put a later one first on PATH.`,
  );
  process.exit(2);
}
const here = { cwd: import.meta.dirname, stdio: "inherit" };
if (!existsSync(new URL("node_modules", import.meta.url))) {
  // LangGraph's SQLite driver must be built for this Node, whichever one npm is set up for.
  const prefix = join(process.execPath, "../..");
  const headers = existsSync(join(prefix, "include/node")) && { npm_config_nodedir: prefix };
  execSync("npm ci --no-audit --no-fund", { ...here, env: { ...process.env, ...headers } });
}
execSync("npm run --silent build", { ...here, cwd: new URL("..", import.meta.url) });
execFileSync(process.execPath, ["main.js", ...process.argv.slice(2)], here);
