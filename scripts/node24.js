import { execFileSync, spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../node_modules/.cache/node24", import.meta.url));
const CACHED = join(PREFIX, "bin/node");

const is24 = (node) => spawnSync(node, ["-v"], { encoding: "utf8" }).stdout?.startsWith("v24.");

/** Node 24: the one named by NODE24_PATH, one on PATH, or the one that `installNode24` left. */
export function findNode24() {
  const { NODE24_PATH, PATH = "" } = process.env;
  if (!NODE24_PATH) {
    return [...PATH.split(delimiter).map((folder) => join(folder, "node")), CACHED].find(is24);
  }
  if (is24(NODE24_PATH)) return NODE24_PATH;
  throw new Error(`NODE24_PATH must name the program of Node 24, and ${NODE24_PATH} does not.`);
}

/** Installs conda-forge's build. Throws if micromamba is not on PATH. */
export function installNode24() {
  const args = ["create", "-y", "-q", "-p", PREFIX, "-c", "conda-forge", "nodejs=24"];
  execFileSync("micromamba", args, { stdio: "inherit" });
}
