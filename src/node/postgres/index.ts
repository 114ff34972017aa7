export { PostgresEventLog, type PostgresEventLogOptions } from "./postgres-event-log.js";
export type { PostgresPool } from "./connection.js";
