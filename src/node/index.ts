export { FileEventLog } from "./file-log/file-event-log.js";
export { loadProfileFile } from "./profile-file.js";
