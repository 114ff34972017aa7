// What the first release left in users' browsers must go on opening. If this fails, change the code.
import { readFileSync } from "node:fs";
import { expect, test } from "./support/fixtures.js";

const SAMPLE = new URL("../test/fixtures/format-1/waiting.jsonl", import.meta.url);

test("a database in the first release's layout is listed, read and appended to", async ({
  openTab,
}) => {
  const waiting = readFileSync(SAMPLE, "utf8").trimEnd().split("\n");
  const tab = await openTab("store");
  const seen = await tab.evaluate(async (waiting) => {
    const records = chain("long", 600);
    const long = records.map(({ line }) => line);
    const opening = indexedDB.open("toolcallcontrol", 1);
    opening.onupgradeneeded = () => {
      const db = opening.result;
      const [rows, blocks] = ["lines", "blocks", "leases"].map((name) =>
        db.createObjectStore(name),
      );
      const sessions = db.createObjectStore("sessions", { keyPath: "id" });
      sessions.createIndex("newest", ["age", "id"]);
      function row(lines) {
        const { session, seq, hash } = JSON.parse(lines.at(-1));
        rows.put({ seq, hash, lines, write: `append-${seq}` }, [session, seq]);
      }
      row(waiting.slice(0, 1));
      row(waiting.slice(1));
      sessions.put({ id: "waiting", age: -2000 });
      blocks.put(long.slice(0, 256), ["long", 0]);
      row(long.slice(256, 259));
      row(long.slice(259, 260));
      sessions.put({ id: "long", age: -1000 });
    };
    await new Promise((resolve) => (opening.onsuccess = resolve));
    opening.result.close();

    const { sessions } = await log.list();
    await log.append("long", records.slice(260));
    const whole = (await log.read("long")).join("\n") === long.join("\n");
    return { sessions, waiting: await log.read("waiting"), whole };
  }, waiting);
  expect(seen).toEqual({
    sessions: [
      { id: "waiting", updatedAt: 2000 },
      { id: "long", updatedAt: 1000 },
    ],
    waiting,
    whole: true,
  });
});
