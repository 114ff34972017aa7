export { IndexedDbEventLog } from "./indexeddb-log.js";
