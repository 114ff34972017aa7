export type { Json, JsonObject } from "./json/json.js";
export type { EventLog, Lease, LogChange, LogRecord, SessionEntry, SessionPage } from "./log/event-log.js";
export { ControlError, ToolCallError } from "./model/errors.js";
export { MemoryEventLog } from "./log/memory.js";
