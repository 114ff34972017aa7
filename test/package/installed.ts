import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../..");

// Without npm's own variables, which would point a nested npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name),
  ),
);

/** A project outside the checkout, with the packed tarball and `others` installed by npm. */
export function installPacked(...others) {
  const folder = mkdtempSync(join(tmpdir(), "tcc-app-"));
  const run = (command, args, options = {}) =>
    execFileSync(command, args, { cwd: folder, env, encoding: "utf8", ...options });
  const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
  write("package.json", '{ "type": "module", "private": true }');
  const tarball = run("npm", ["pack", root, "--ignore-scripts", "--silent"])
    .trim()
    .split("\n")
    .at(-1);
  run("npm", [
    "install",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    "--silent",
    `./${tarball}`,
    ...others,
  ]);
  return {
    folder,
    run,
    write,
    node: (code) => run(process.execPath, [write("script.js", code)]).trim(),
    remove: () => rmSync(folder, { recursive: true }),
  };
}
