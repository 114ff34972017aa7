import { spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { bundleCommand } from "./bundle.js";

/** The command, bundled from source so that it starts quickly, and a scratch folder to run it in. */
export function commandLine() {
  const folder = mkdtempSync(join(tmpdir(), "tcc-cli-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const main = bundleCommand(folder);

  function tcc(args, { flags = [], ...options } = {}) {
    const list = Array.isArray(args) ? args : args.split(" ");
    const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, main, ...list], {
      cwd: folder,
      encoding: "utf8",
      maxBuffer: Infinity,
      ...options,
    });
    const json = () =>
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line));
    return { status, stdout, stderr, json };
  }

  function write(name, content) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    const raw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(path, raw ? content : JSON.stringify(content));
  }

  /** A running command, with what it has printed so far. */
  function start(args) {
    const child = spawn(process.execPath, [main, ...args.split(" ")], { cwd: folder });
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    }
    return { child, seen, status: new Promise((done) => child.on("close", done)) };
  }

  return { folder, main, tcc, write, start };
}

/** An OpenAI transcript with these `[tool, args, result]` calls. */
export const transcript = (id, ...calls) => ({
  id,
  messages: [
    { role: "user", content: "Help" },
    ...calls.flatMap(([name, args = {}, content = "ok"], i) => [
      {
        role: "assistant",
        tool_calls: [
          { id: `c${i}`, type: "function", function: { name, arguments: JSON.stringify(args) } },
        ],
      },
      { role: "tool", tool_call_id: `c${i}`, content },
    ]),
    { role: "assistant", content: "Done" },
  ],
});

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
