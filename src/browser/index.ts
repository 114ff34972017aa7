export { IndexedDbEventLog } from "./indexeddb-log.js";
export { inWorker, serveTool } from "./worker.js";
