export { SqliteEventLog, type SqliteOptions } from "./sqlite-event-log.js";
export type { SqliteDatabase } from "./connection.js";
