export { SqliteEventLog, type SqliteEventLogOptions } from "./sqlite-event-log.js";
export type { SqliteDatabase } from "./connection.js";
