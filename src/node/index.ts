export { FileEventLog } from "./file-log/file-event-log.js";
