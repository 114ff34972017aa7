import { allSessions } from "../../src/core/log/listing.js";

/** The events of each session in a store. */
export async function storedLogs(log) {
  const logs = [];
  for await (const { id } of allSessions(log))
    logs.push((await log.read(id)).map((line) => JSON.parse(line)));
  return logs;
}
