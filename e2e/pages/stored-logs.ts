// For pages that are built as users get them, and so cannot report what they write.
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { storedLogs } from "../../test/support/stored.js";

window.storedLogs = () => storedLogs(new IndexedDbEventLog());
