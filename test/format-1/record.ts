// Writes the samples that test/fixtures/format-1 lacks, and never replaces one.
// Usage: node --import tsx test/format-1/record.ts
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { dumpProfileBundle, fold } from "toolcallcontrol";
import { PostgresEventLog } from "toolcallcontrol/postgres";
import { SqliteEventLog } from "toolcallcontrol/sqlite";
import { findPostgres } from "../../scripts/postgres.js";
import { startPostgres } from "../databases/postgres-server.js";
import { BUNDLE } from "./bundle.js";
import { folder, logWith, outline, sample, SESSIONS } from "./shop.js";
import { server } from "./wire.js";

async function record(name, make) {
  if (!existsSync(join(folder, name))) writeFileSync(join(folder, name), await make());
}
const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const linesOf = (id) => sample(`${id}.jsonl`).trimEnd().split("\n");

await record("profiles.json", () => dumpProfileBundle(BUNDLE));

for (const [id, run] of Object.entries(SESSIONS)) {
  await record(`${id}.jsonl`, async () => `${(await run()).join("\n")}\n`);
  await record(`${id}.state.json`, () => {
    const state = outline(fold(linesOf(id).map((line) => JSON.parse(line))));
    return `${JSON.stringify(state)}\n`;
  });
}

async function fill(log) {
  for (const id of Object.keys(SESSIONS)) {
    const lines = linesOf(id);
    await logWith(lines, log);
    if (id !== "cut-off") await (await log.lease(id)).release(lines.length - 1);
  }
}

await record("postgres.sql", async () => {
  const postgres = await startPostgres();
  const pool = postgres.pool();
  await fill(new PostgresEventLog(pool));
  await pool.end();
  const { host, port, user, password, database } = postgres.config;
  const dump = execFileSync(
    join(findPostgres(), "pg_dump"),
    ["--no-owner", "--inserts", `postgres://${user}:${password}@${host}:${port}/${database}`],
    { encoding: "utf8" },
  );
  await postgres.close();
  // Without its comments and the commands that only psql knows.
  return dump.replace(/^(--.*|\\.*|)\n/gm, "");
});

await record("sqlite.sql", async () => {
  const scratch = mkdtempSync(join(tmpdir(), "tcc-sample-"));
  const db = new Database(join(scratch, "sessions.db"));
  await fill(new SqliteEventLog(db));
  db.close();
  const dump = execFileSync("sqlite3", [db.name, ".dump"]);
  rmSync(scratch, { recursive: true });
  return dump;
});

await record("wire.jsonl", async () => {
  const { post, watch } = server();
  const exchanges = [];
  let cursor;
  async function send(command, address = { session: "wire", cursor }) {
    const request = { v: 1, ...command, ...address };
    const { status, body } = await post(request);
    exchanges.push({ request, status, body });
    const last = body.update?.events.at(-1);
    if (last) cursor = { seq: last.seq, hash: last.hash };
  }
  const token = "a-page's-own-secret";
  await send({ type: "create" });
  await send({ type: "send", key: "k1", content: [{ type: "text", text: "Refund order 17" }] });
  await send({ type: "read" });
  await send({ type: "deny", key: "k2", call: "id4", note: "Too much." });
  await send({ type: "approve", key: "k3", call: "id4" });
  await send({ type: "claim", call: "id6", token });
  await send({ type: "result", call: "id6", token, result: { status: "ok", output: true } });
  await send({ type: "resume" });
  await send({ type: "call", key: "k4", tool: "get_order", args: { orderId: "18" } });
  await send({ type: "call", key: "k4", tool: "get_order", args: { orderId: "18" } });
  await send({ type: "settle", key: "k5", call: "id5", ran: false });
  await send({ type: "cancel", key: "k6" });
  await send({ type: "list", limit: 10 }, {});
  await send({ type: "read" }, { session: "wire" });
  const query = "v=1&sessions=wire";
  return jsonLines([...exchanges, { query, frame: await watch(query) }]);
});
