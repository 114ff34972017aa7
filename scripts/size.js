// Measures what a page ships for the runner and the IndexedDB log. Run `npm run build` first.
import { build } from "esbuild";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const TARGET_KB = 28;
// Just over today's size, so that growth is a decision. Lower it as the bundle shrinks.
const CEILING_KB = 45;

const { metafile, outputFiles } = await build({
  stdin: {
    contents: `
      export { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
      export { IndexedDbEventLog } from "toolcallcontrol/browser";`,
    resolveDir: fileURLToPath(new URL("..", import.meta.url)),
  },
  // Without this, tsconfig.json's paths would lead to the source, not to the built package.
  tsconfigRaw: {},
  external: ["@marcbachmann/cel-js"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
  metafile: true,
});

const [{ inputs, imports, bytes }] = Object.values(metafile.outputs);
const eager = imports.find(({ kind }) => kind !== "dynamic-import");
if (eager) throw new Error(`${eager.path} is left out of the size, so it must load lazily.`);

const parts = new Map();
for (const [file, { bytesInOutput }] of Object.entries(inputs)) {
  const part = /(?<=node_modules\/)(@[^/]+\/)?[^/]+|(?<=dist\/)(core\/\w+(?=\/)|\w+)/.exec(file);
  if (part && bytesInOutput) parts.set(part[0], (parts.get(part[0]) ?? 0) + bytesInOutput);
}

const kb = (size) => (size / 1000).toFixed(1);
const row = (name, size) => console.log(`${name.padEnd(24)}${kb(size).padStart(6)} KB`);
console.log("LoopRunner, ToolRegistry, defineTool and IndexedDbEventLog, without zod and CEL\n");
for (const [part, size] of [...parts].sort((a, b) => b[1] - a[1])) row(part, size);
row("Minified", bytes);

const gzipped = gzipSync(outputFiles[0].contents, { level: 9 }).length;
row("Minified and gzipped", gzipped);
const over = gzipped - TARGET_KB * 1000;
console.log(`\nThe target of ${TARGET_KB} KB is ${over > 0 ? `missed by ${kb(over)} KB` : "met"}.`);
console.log(`This check fails above ${CEILING_KB} KB.`);
if (gzipped > CEILING_KB * 1000) {
  console.error("Too large. Make it smaller, or raise CEILING_KB in scripts/size.js and say why.");
  process.exitCode = 1;
}
