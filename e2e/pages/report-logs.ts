// Part of every test page. Sends out each event as it is written, so a reload or a crash loses none.
import { record } from "../../test/support/recorder.js";

const reported = new WeakMap();

function report(events) {
  const log = reported.get(events);
  if (!log || log.sent === events.length) return;
  window.reportEvents(log.id, log.sent, JSON.stringify(events.slice(log.sent))).catch(() => {});
  log.sent = events.length;
}

record({
  onWrite(events) {
    if (!reported.has(events)) reported.set(events, { id: String(Math.random()), sent: 0 });
    report(events);
  },
  onGrow: report,
});
