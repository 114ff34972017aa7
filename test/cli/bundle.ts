import { buildSync } from "esbuild";
import { copyFileSync } from "node:fs";
import { join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "../..");

/** Bundles the command from source into `folder`, and gives its path. */
export function bundleCommand(folder) {
  const main = join(folder, ".tcc/dist/node/cli/main.js");
  buildSync({
    entryPoints: [join(root, "src/node/cli/main.ts")],
    outfile: main,
    bundle: true,
    platform: "node",
    format: "esm",
    tsconfig: join(root, "tsconfig.json"),
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  copyFileSync(join(root, "package.json"), join(folder, ".tcc/package.json"));
  return main;
}
