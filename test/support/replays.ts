import { deepStrictEqual } from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replay } from "../../src/core/audit/replay.js";

/** Fails if any of these lists of events does not replay. */
export async function assertReplays(logs) {
  for (const events of logs) {
    const { divergence } = await replay(events);
    deepStrictEqual(divergence, undefined, `Session ${events[0]?.session}: ${divergence?.message}`);
  }
}

/** The file logs at any depth of a folder, without a last line that a kill has torn. */
export const logsIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => readFileSync(join(folder, name), "utf8").split("\n").slice(0, -1))
    .map((lines) => lines.map((line) => JSON.parse(line)));
