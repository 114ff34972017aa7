import { inWorker } from "toolcallcontrol/browser";
import { behave, behaviours, gist } from "../../test/isolation/behaviours.js";
import { agent, calls, codes, tool, types } from "../../test/support/agent.js";

const handlers = {
  page: behave,
  worker: inWorker(
    () => new Worker(new URL("./isolation.worker.ts", import.meta.url), { type: "module" }),
  ),
  missing: inWorker(() => new Worker("/missing.js", { type: "module" })),
};

async function start(where, act, clock) {
  const { session } = await agent({
    tools: [tool("job", { venue: "client", run: handlers[where] })],
    script: [calls(["job", { act }]), { text: "Done." }],
    clock,
  });
  return { session, turn: session.send("Go.") };
}

async function outcome(where, act) {
  const { session, turn } = await start(where, act);
  await turn;
  return { code: codes(session)[0], ...gist(session.state.calls[0]) };
}

async function interrupt(by) {
  const timers = new Set();
  const after = (_, fire) => (timers.add(fire), () => timers.delete(fire));
  const channel = new BroadcastChannel("spinning");
  const started = new Promise((resolve) => channel.addEventListener("message", resolve));
  const { session, turn } = await start("worker", "spin", { now: Date.now, after });
  await started;
  if (by === "cancel") await session.cancel();
  else for (const fire of Array.from(timers)) fire();
  await turn;
  await navigator.locks.request("spinning", () => {});
  return { codes: codes(session), types: await types(session) };
}

const expected = Object.entries(behaviours).map(([act, [code]]) => [act, code]);
Object.assign(window, { outcome, interrupt, expected });
