// Runs the shop on a FileEventLog. Its one argument is JSON, and it reports in JSON lines, which
// are the record that the log is checked against.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { FileEventLog } from "toolcallcontrol/node";
import { serve, shop } from "./shop.js";

const { directory, from, to, mailed, follow, stopAt, failAt, tearAt } = JSON.parse(process.argv[2]);
const log = new FileEventLog(directory);
const say = (value) => fs.writeSync(1, `${JSON.stringify(value)}\n`);

let stopped = false;
function reach(point) {
  say({ point });
  if (point !== stopAt || stopped) return;
  stopped = true;
  process.kill(process.pid, "SIGSTOP");
}

// A kill leaves the page cache intact, so it would hide a missing sync. Each effect and
// acknowledgement therefore says how many bytes this process had really synced by then.
let synced = 0;
let appends = 0;
const { fdatasync, writeFileSync } = fs;
fs.fdatasync = (fd, done) => {
  const { size } = fs.fstatSync(fd);
  const call = session?.state.calls.at(-1);
  const point = `sync ${call && !call.answer ? call.tool : "rest"}`;
  const dispatch = /"type":"dispatch".*\n$/.test(fs.readFileSync(log.locate("a"), "utf8"));
  if (dispatch) reach(point);
  if (dispatch && point === failAt)
    return done(Object.assign(new Error("EIO: injected by the test"), { code: "EIO" }));
  fdatasync(fd, (error) => {
    if (!error) synced = Math.max(synced, size);
    done(error);
  });
};
fs.writeFileSync = (file, text, options) => {
  if (typeof file === "number" && ++appends === tearAt?.append) {
    fs.writeSync(file, text.slice(0, Math.ceil(text.length * tearAt.fraction)));
    process.kill(process.pid, "SIGKILL");
  }
  writeFileSync(file, text, options);
};
syncBuiltinESMExports();

const runner = shop(log, {
  effect: (effect) => say({ effect, synced }),
  mailed: (call) => mailed.includes(call),
  at: (point) => (reach(point), sleep(1)),
});

let session;
try {
  session = await runner.createSession({ id: "a" });
  if (follow) {
    const resumed = session.resume();
    reach("following");
    await resumed;
  }
  for (let order = from; order <= (to ?? Infinity); order++) {
    const acknowledged = (key) => say({ key, head: session.state.head, synced });
    const { status } = await serve(session, order, acknowledged);
    say({ order, status });
  }
} catch (error) {
  say({ error: error.code ?? error.stack, fault: session?.state.fault?.code });
}
