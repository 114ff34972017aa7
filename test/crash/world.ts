import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buildSync } from "esbuild";
import { FileEventLog } from "toolcallcontrol/node";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { readChain } from "../../src/core/log/chain.js";
import { assertReplays } from "../support/replays.js";
import { scratch } from "../stores/scratch.js";
import { shop, WRITES } from "./shop.js";

let bundle;
beforeAll(() => {
  bundle = join(mkdtempSync(join(tmpdir(), "tcc-crash-")), "child.mjs");
  const entryPoints = [join(import.meta.dirname, "child.ts")];
  buildSync({ entryPoints, outfile: bundle, bundle: true, platform: "node", format: "esm" });
});
afterAll(() => rmSync(join(bundle, ".."), { recursive: true }));

/** One session on disk, the processes that work on it, and a record of all that they did. */
export function world() {
  const directory = scratch();
  const log = new FileEventLog(directory);
  const file = log.locate("a");
  const record = [];
  const effects = (tool?) =>
    record.flatMap(({ effect }) => (effect && (!tool || effect.tool === tool) ? [effect] : []));
  const nextOrder = () => (record.findLast((line) => line.order)?.order ?? 0) + 1;

  /** Starts child.ts at the first order whose end nobody has heard of. */
  function start({ blocks = "unlimited", ...options } = {}) {
    const mailed = effects("mail").map(({ call }) => call);
    const argument = JSON.stringify({ directory, from: nextOrder(), mailed, ...options });
    const script = `ulimit -f ${blocks} && exec "$@"`;
    const child = spawn("sh", ["-c", script, "sh", process.execPath, bundle, argument], {
      // Options such as NODE_EXTRA_CA_CERTS can double the time that Node takes to start.
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const said = [];
    const lines = createInterface(child.stdout).on("line", (line) => {
      said.push(JSON.parse(line));
      record.push(said.at(-1));
    });
    const closed = once(child, "close").then(([, signal]) => signal);
    const kill = () => (child.kill("SIGKILL"), closed);
    onTestFinished(kill);
    const patiently = (test) => vi.waitUntil(test, { timeout: 60_000, interval: 2 });
    const reached = (point) => patiently(() => said.some((line) => line.point === point));
    // A SIGCONT that came before the child had stopped itself would be lost, so it is repeated.
    const wake = () => patiently(() => !child.kill("SIGCONT")).then(() => closed);
    return { said, lines, closed, kill, reached, wake };
  }

  /** Runs a child to the end of the current order, and gives its last word. */
  async function finish(options = {}) {
    const { closed, said } = start({ to: nextOrder(), ...options });
    await closed;
    return said.at(-1);
  }

  /** The session in this process, which can watch and cancel but fails any tool that it runs. */
  const open = () => shop(log, {}).openSession("a");

  /** Checks the file against the record. */
  async function audit() {
    const bytes = readFileSync(file);
    const events = readChain("a", await log.read("a"));
    await assertReplays([events]);
    const durable = (synced) =>
      events.slice(0, bytes.toString("utf8", 0, synced).split("\n").length - 1);

    const writes = effects().filter(({ tool }) => WRITES.includes(tool));
    expect(repeated(writes.map(({ tool, order }) => `${tool} ${order}`)), "writes").toEqual([]);
    expect(repeated(events.flatMap(({ key }) => key ?? [])), "commands").toEqual([]);
    for (const { effect, key, head, synced } of record) {
      if (key) {
        const stored = durable(synced);
        expect(stored[head.seq]?.hash, `the head after ${key}`).toBe(head.hash);
        expect(stored.map((event) => event.key)).toContain(key);
      }
      if (!effect) continue;
      const own = durable(synced).filter(({ call }) => call === effect.call);
      const at = own.findIndex(({ attempt }) => attempt === effect.attempt);
      expect(own.slice(at - 1, at + 1), `synced before ${JSON.stringify(effect)}`).toMatchObject([
        { type: "decision", verdict: "allow" },
        { type: "dispatch" },
      ]);
      if (effect.tool === "refund") expect(own.slice(0, at).some((e) => e.approved)).toBe(true);
    }

    // What the log says of each call is true.
    const { state } = await open();
    for (const { id, tool, status, dispatch, outcome } of state.calls) {
      const runs = effects().filter(({ call }) => call === id);
      if (status === "ok") expect(runs.length, `runs of ${tool}`).toBeGreaterThan(0);
      if (!dispatch || outcome?.noEffect) expect(runs).toEqual([]);
      if (dispatch && WRITES.includes(tool)) expect(dispatch.attempt).toBe(1);
      expect(new Set(runs.map(({ key }) => key)).size, "idempotency keys").toBeLessThan(2);
    }
    return state;
  }

  return { directory, file, log, effects, nextOrder, start, finish, open, audit };
}

const repeated = (list) => list.filter((item, index) => list.indexOf(item) !== index);
