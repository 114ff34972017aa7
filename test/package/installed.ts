import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const root = resolve(import.meta.dirname, "../..");

// Without npm's own variables, which would point a nested npm back at this checkout, or the test
// runner's colours.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|FORCE_COLOR)/.test(name),
  ),
);

/** An empty project outside the checkout. Its commands have `variables` in their environment. */
export function emptyProject(variables = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tcc-app-"));
  const shared = { cwd: folder, env: { ...env, ...variables } };
  const servers = [];
  const run = (command, args, options = {}) => {
    try {
      return execFileSync(command, args, {
        ...shared,
        encoding: "utf8",
        stdio: "pipe",
        ...options,
      });
    } catch (error) {
      // Compilers and linters explain themselves on stdout, which the message leaves out.
      throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
    }
  };
  const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
  write("package.json", '{ "type": "module", "private": true }');
  return {
    folder,
    run,
    write,
    install: (...specs) =>
      run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", ...specs]),
    node: (code, node = process.execPath) => run(node, [write("script.js", code)]).trim(),
    /** Starts a server that lasts until `remove`, and gives the loopback address that it prints. */
    async serve(command, args) {
      const server = spawn(command, args, { ...shared, stdio: ["ignore", "pipe", "inherit"] });
      servers.push(server);
      for await (const line of createInterface(server.stdout)) {
        const url = /http:\/\/(127\.0\.0\.1|localhost):\d+/.exec(line);
        if (url) return url[0];
      }
      throw new Error(`${args.join(" ")} ended without printing an address.`);
    },
    remove() {
      for (const server of servers) server.kill();
      rmSync(folder, { recursive: true, maxRetries: 5 });
    },
  };
}

/** A project outside the checkout, with the packed tarball and `others` installed by npm. */
export function installPacked(...others) {
  const app = emptyProject();
  const packed = app.run("npm", ["pack", root, "--ignore-scripts", "--silent"]);
  const tarball = join(app.folder, packed.trim().split("\n").at(-1));
  app.install(tarball, ...others);
  return { ...app, tarball };
}

/** The README's first example, and the lines that its comments say it prints. */
export function readmeExample() {
  const [, code] = /```js\n(.*?)```/s.exec(readFileSync(join(root, "README.md"), "utf8"));
  const printed = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => line);
  return { code, printed };
}
