import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { scratch } from "../stores/scratch.js";

/** Compiles a module of this repository, with all it imports, for plain Node. */
export function bundled(contents) {
  return buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    alias: { "#platform": resolve(import.meta.dirname, "../../src/node/platform.ts") },
    bundle: true,
    // The package is marked free of side effects, which would drop a worker module.
    ignoreAnnotations: true,
    platform: "node",
    format: "esm",
    write: false,
  }).outputFiles[0].text;
}

const library = bundled('export * from "toolcallcontrol"; export * from "toolcallcontrol/node";');

/** A folder with these files, in which the package is installed as "tcc". Node runs it unaided. */
export function project(files) {
  const folder = scratch();
  const all = {
    "package.json": '{ "type": "module" }',
    "node_modules/tcc/package.json": '{ "type": "module", "exports": "./index.js" }',
    "node_modules/tcc/index.js": library,
    ...files,
  };
  for (const [name, text] of Object.entries(all)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const node = (...args) => spawnSync(process.execPath, args, { cwd: folder, encoding: "utf8" });
  return { folder, node };
}
