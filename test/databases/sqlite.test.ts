import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { LoopRunner } from "toolcallcontrol";
import { SqliteEventLog } from "toolcallcontrol/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { chain, linesOf } from "../stores/records.js";
import { scratch } from "../stores/scratch.js";
import { proposer, shop } from "./shop.js";
import {
  describeBetter,
  describeBuiltIn,
  eventually,
  failsWith,
  openBetter,
  openBuiltIn,
  testContract,
} from "./support.js";

const CHILD = ["--import", "tsx", join(import.meta.dirname, "sqlite-child.ts")];
const hasStrace = spawnSync("strace", ["-e", "trace=none", "true"]).status === 0;

function suite(driver, open) {
  /** Gives a way to open one fresh file any number of times. */
  function file(mode = "wal") {
    const path = join(scratch(), "sessions.db");
    const connect = () => {
      const db = open(path);
      onTestFinished(() => void db.close());
      db.exec(`pragma journal_mode = ${mode}`);
      return db;
    };
    return Object.assign(connect, { path });
  }
  const pair = (connect) => ({
    log: new SqliteEventLog(connect()),
    peer: new SqliteEventLog(connect()),
  });

  testContract("with a write-ahead log", () => pair(file()));
  testContract("with a rollback journal", () => pair(file("delete")));
  testContract("on one connection in memory, with BigInt results", () => {
    const db = open(":memory:");
    db.defaultSafeIntegers?.();
    return pair(() => db);
  });

  test("a session is approved through another connection", async () => {
    const effects = [];
    const registry = shop((_, tool) => effects.push(tool));
    const [first, second] = Object.values(pair(file())).map(
      (log) => new LoopRunner({ registry, proposer, log }),
    );
    const { pending } = await (await first.createSession({ id: "a" })).send("Refund");
    expect((await (await second.openSession("a")).approve(pending[0].id)).status).toBe("done");
    expect(effects).toEqual(["reserve", "refund"]);
    expect(await first.log.unattended()).toEqual([]);
  });

  test("processes start together, are heard, and lose their leases when killed", async () => {
    const connect = file();
    const log = new SqliteEventLog(connect());
    const ids = ["a", "b", "c"];
    const children = ids.map((id) =>
      spawn(process.execPath, [...CHILD, driver, connect.path, "hold", id], {
        stdio: ["pipe", "pipe", "inherit"],
      }),
    );
    const kill = () => children.forEach((child) => child.kill("SIGKILL"));
    onTestFinished(kill);
    await Promise.all(children.map((child) => once(child.stdout, "data")));
    for (const child of children) child.stdin.write("go");
    const heard = new Set();
    onTestFinished(log.subscribe(({ session }) => heard.add(session)));
    await eventually(() => heard.size).toBe(3);
    expect(await log.lease("a")).toBeUndefined();
    expect(await log.unattended()).toEqual([]);
    kill();
    await eventually(async () => (await log.unattended()).sort()).toEqual(ids);
    await (await log.lease("a")).release();
  });

  test.runIf(hasStrace)("only a flush syncs, though the connection never would", () => {
    const connect = file();
    connect();
    const trace = ["-e", "trace=fsync,fdatasync,write", process.execPath];
    const { stderr } = spawnSync("strace", [...trace, ...CHILD, driver, connect.path, "sync", "a"]);
    const parts = String(stderr).split(/write\(1, "step/);
    expect(parts.slice(1, -1).map((part) => part.includes("sync("))).toEqual([false, true, true]);
  });

  test("the user's settings are kept, and their transaction is waited for", async () => {
    const db = file()();
    db.exec("pragma synchronous = off");
    const log = new SqliteEventLog(db);
    await log.list();
    db.exec("begin; create table orders (id)");
    const appended = log.append("a", chain(["0"]), { flush: true });
    setTimeout(() => db.exec("rollback"), 50);
    await appended;
    expect(await log.read("a")).toEqual(linesOf(chain(["0"])));
    expect(db.prepare("pragma synchronous").get().synchronous).toBe(0);
  });

  test("a full database gives storage_full, and works once there is room", async () => {
    const db = file()();
    const log = new SqliteEventLog(db);
    const records = chain(["0", "x".repeat(200_000)]);
    await log.list();
    db.exec("pragma max_page_count = 20");
    await failsWith(log.append("a", records), "storage_full");
    expect(await log.list()).toEqual({ sessions: [] });
    db.exec("pragma max_page_count = 2000");
    await log.append("a", records);
  });

  test("later tables, an unsafe journal and wrong arguments are refused", async () => {
    const db = file()();
    await new SqliteEventLog(db).list();
    db.exec("update tcc_version set version = 2");
    await failsWith(new SqliteEventLog(db).list(), "storage_error", /version 2.*Upgrade/);
    expect(await new SqliteEventLog(db, { prefix: "other_" }).list()).toEqual({ sessions: [] });
    await failsWith(new SqliteEventLog(file("memory")()).list(), "storage_error", /journal_mode/);
    expect(() => new SqliteEventLog("sessions.db")).toThrow(/not a path/);
    expect(() => new SqliteEventLog(db, { prefix: "a;b" })).toThrow(/"prefix"/);
    expect(() => new SqliteEventLog(db, { lease: 1 })).toThrow(/no option "lease"/);
  });
}

describeBetter("better-sqlite3", () => suite("better-sqlite3", openBetter));
describeBuiltIn("node:sqlite", () => suite("node:sqlite", openBuiltIn));
