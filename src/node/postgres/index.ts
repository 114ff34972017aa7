export { PostgresEventLog, type PostgresOptions } from "./postgres-event-log.js";
export type { PostgresPool } from "./connection.js";
