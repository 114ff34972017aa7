import { execFile, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { findPostgres } from "../../scripts/postgres.js";

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A real PostgreSQL on loopback, in a folder that `close` removes. */
export async function startPostgres(settings = {}) {
  const bin = findPostgres();
  if (!bin) throw new Error("PostgreSQL is not installed. Install it, or set POSTGRES_BIN.");
  const user = account();
  const folder = mkdtempSync(join(tmpdir(), "tcc-postgres-"));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  const password = randomUUID();
  writeFileSync(join(folder, "password"), password);
  const init = "-D data -U tcc -A password --pwfile password -E UTF8 --no-sync".split(" ");
  await promisify(execFile)(join(bin, "initdb"), init, options);

  const port = await freePort();
  const config = { host: "127.0.0.1", port, user: "tcc", password, database: "postgres" };
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let child;
  let exited;

  async function start() {
    let output = "";
    child = spawn(join(bin, "postgres"), ["-D", "data", ...flags], {
      ...options,
      stdio: ["ignore", "ignore", "pipe"],
    });
    exited = once(child, "exit");
    child.stderr.on("data", (text) => (output = (output + text).slice(-4000)));
    while (!output.includes("ready to accept connections")) {
      if (child.exitCode !== null) throw new Error(`PostgreSQL did not start:\n${output}`);
      await sleep(10);
    }
  }
  /** "immediate" is a crash: what was not flushed may be lost. */
  async function stop(mode) {
    child.kill({ fast: "SIGINT", immediate: "SIGQUIT" }[mode]);
    await exited;
  }
  const abandon = () => child.kill("SIGQUIT");
  process.once("exit", abandon);
  await start();
  return {
    config,
    start,
    stop,
    restart: (mode) => stop(mode).then(start),
    pool: (more = {}) => new pg.Pool({ ...config, ...more }),
    async close() {
      await stop("immediate");
      process.off("exit", abandon);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
