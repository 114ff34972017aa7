import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL("../", import.meta.url);
const { exports } = JSON.parse(readFileSync(new URL("package.json", root), "utf8"));
const source = (path) => fileURLToPath(new URL(path, root));

/** Each entry of the package, as `[specifier, source file]`. */
export const entries = Object.entries(exports)
  .filter(([, file]) => file.endsWith(".js"))
  .map(([subpath, file]) => [
    `toolcallcontrol${subpath.slice(1)}`,
    source(file.replace("./dist/", "src/").replace(/\.js$/, ".ts")),
  ]);

/** Vite aliases that let tests and examples import the package by name and get its source. */
export function sourceAliases(/** @type {"node" | "browser"} */ runtime) {
  const platform = runtime === "node" ? "src/node/platform.ts" : "src/core/json/platform.ts";
  return [...entries, ["#platform", source(platform)]].map(([name, replacement]) => ({
    find: new RegExp(`^${name}$`),
    replacement,
  }));
}
