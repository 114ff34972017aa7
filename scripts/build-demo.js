// Puts the shop example in dist/demo with all that it imports, so `tcc demo` needs no other package.
import { fileURLToPath } from "node:url";
import { build } from "vite";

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
await build({
  ...shared,
  build: {
    ...output,
    outDir: path("dist/demo/page"),
    target: "es2022",
    chunkSizeWarningLimit: 1000,
    // "use client" means nothing in a page with no server components.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
