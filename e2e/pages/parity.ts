import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { runScriptedSession } from "../support/scripted-session.js";

Object.assign(window, { run: () => runScriptedSession(new IndexedDbEventLog()) });
