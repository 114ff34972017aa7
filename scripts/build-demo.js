// Puts the shop example in dist/demo and the panel in dist/view, each with all that it imports, so
// that `tcc demo` and `tcc view` need no other package.
import { fileURLToPath } from "node:url";
import { build } from "vite";
import { sourceAliases } from "./source-aliases.js";

const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
const shared = { root: path("examples/shop"), logLevel: "warn" };
// The bundles hold other people's code, whose licences must travel with it.
const output = { emptyOutDir: true, license: { fileName: "LICENSES.md" } };

await build({
  ...shared,
  configFile: false,
  ssr: { noExternal: true },
  build: { ...output, outDir: path("dist/demo"), ssr: "server/endpoint.ts", minify: true },
});

const page = (outDir) => ({
  ...output,
  outDir: path(outDir),
  target: "es2022",
  chunkSizeWarningLimit: 1000,
  // "use client" means nothing in a page with no server components.
  rolldownOptions: { checks: { moduleLevelDirective: false } },
});
await build({ ...shared, build: page("dist/demo/page") });
await build({
  ...shared,
  root: path("src/devtools/view"),
  configFile: false,
  resolve: { alias: sourceAliases("browser") },
  build: page("dist/view"),
});
