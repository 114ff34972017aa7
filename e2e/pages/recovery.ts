// The shop agent, with its scripted model, on IndexedDB. The test supplies `effect` and `mailed`,
// so that effects are counted outside the page.
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { serve, shop } from "../../test/crash/shop.js";

const log = new IndexedDbEventLog();
const runner = shop(log, {
  effect: window.effect,
  mailed: window.mailed,
  /** Waits at `window.holdAt`, once, until `window.release()`. */
  at(point) {
    if (point !== window.holdAt) return undefined;
    window.holdAt = undefined;
    return new Promise((resolve) => (window.release = resolve));
  },
});

const ready = runner.createSession({ id: "a" }).then((session) => {
  window.session = session;
  session.subscribe(() => {});
});

/** The status that a command comes to, or the code with which it rejects. */
const outcome = (command) =>
  command.then(
    (result) => result?.status,
    ({ code }) => code,
  );

Object.assign(window, { log, ready, serve, outcome });
