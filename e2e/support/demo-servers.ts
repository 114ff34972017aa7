import { build } from "esbuild";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFile, mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { createServer } from "vite";
import { assertReplays, logsIn } from "../../test/support/replays.js";

const NO_MODEL = { OPENAI_API_KEY: "", OPENAI_BASE_URL: "", OPENAI_MODEL: "" };

async function inFolder(use) {
  const folder = await mkdtemp(join(tmpdir(), "tcc-demo-"));
  await use(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** What `npm start` serves, on a free port, with `env` in place of the machine's OpenAI settings. */
export const npmStart = (env, use) =>
  inFolder(async (folder) => {
    const original = process.env;
    process.env = { ...original, ...NO_MODEL, DEMO_DATA: join(folder, "data"), ...env };
    const server = await createServer({
      root: "examples/shop",
      cacheDir: join(folder, "cache"),
      logLevel: "error",
      server: { port: 0, watch: null },
    }).finally(() => (process.env = original));
    try {
      await server.listen();
      await use(server.resolvedUrls.local[0]);
    } finally {
      await server.close();
    }
    await assertReplays(logsIn(folder));
  });

/** Builds `tcc` and its demo from today's source, laid out as in the package. Gives the command. */
export const buildTcc = (use) =>
  inFolder(async (folder) => {
    const outfile = join(folder, "dist/node/cli/main.js");
    await copyFile("package.json", join(folder, "package.json"));
    await symlink(resolve("node_modules"), join(folder, "node_modules"), "junction");
    await promisify(execFile)(process.execPath, ["scripts/build-demo.js", join(folder, "dist")]);
    await build({
      entryPoints: ["src/node/cli/main.ts"],
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      packages: "external",
      alias: { "#platform": "./src/node/platform.ts" },
    });
    await use(outfile);
  });

/** `tcc demo` as a process with a folder of its own. It starts again on the port it first had. */
export const tccDemo = (tcc, use) =>
  inFolder(async (folder) => {
    let child, exited;
    const server = {
      url: undefined,
      folder,
      async start(env = {}) {
        const port = server.url ? new URL(server.url).port : "0";
        const flags = ["--json", "--port", port, "--data", folder];
        if (env.OPENAI_API_KEY) flags.push("--live");
        child = spawn(process.execPath, [tcc, "demo", ...flags], {
          env: { ...process.env, ...NO_MODEL, DEMO_PACE_MS: "0", ...env },
          stdio: ["ignore", "pipe", "inherit"],
        });
        exited = once(child, "exit");
        for await (const line of createInterface(child.stdout))
          return (server.url = JSON.parse(line).url);
        throw new Error("tcc demo did not start.");
      },
      async kill() {
        child?.kill("SIGKILL");
        await exited;
      },
      /** How many times a tool, or a reset, has changed the server's orders. */
      changes: () =>
        readFile(join(folder, "orders.json"), "utf8").then(
          (text) => JSON.parse(text).changes,
          (error) => (error.code === "ENOENT" ? 0 : Promise.reject(error)),
        ),
      /** The events of one type in the server's only session. */
      events: async (type) => logsIn(folder)[0].filter((event) => event.type === type),
    };
    await use(server).finally(() => server.kill());
    await assertReplays(logsIn(folder));
  });
