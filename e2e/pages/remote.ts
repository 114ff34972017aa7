// Puts `connect` and `IndexedDbEventLog` on `window`, for `page.evaluate`.
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { connect } from "toolcallcontrol/client";

Object.assign(window, { connect, IndexedDbEventLog });
