import { once } from "node:events";
import { writeSync } from "node:fs";
import { SqliteEventLog } from "toolcallcontrol/sqlite";
import { chain } from "../stores/records.js";

const [driver, path, task, id] = process.argv.slice(2);
const { DatabaseSync, default: Database } = await import(driver);
const db = new (DatabaseSync ?? Database)(path);
const log = new SqliteEventLog(db);
const records = chain(["0", "1", "2"], undefined, id);

if (task === "hold") {
  console.log("ready");
  await once(process.stdin, "data");
  await log.lease(id);
  await log.append(id, records);
} else {
  db.exec("pragma synchronous = off");
  await log.append(id, [records[0]]);
  const steps = [
    () => log.append(id, [records[1]]),
    () => log.flush(id),
    () => log.append(id, [records[2]], { flush: true }),
    () => {},
  ];
  for (const step of steps) {
    writeSync(1, "step\n");
    await Promise.resolve(step());
  }
}
