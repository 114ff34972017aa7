import { serveTool } from "toolcallcontrol/browser";
import { behave } from "../../test/isolation/behaviours.js";

const acts = {
  // The browser releases the lock only when this worker has really ended.
  spin: () =>
    navigator.locks.request("spinning", () => {
      new BroadcastChannel("spinning").postMessage("started");
      for (;;);
    }),
  close: () => new Promise(() => self.close()),
  stray: () => new Promise(() => setTimeout(() => JSON.parse("{"))),
};

// Late, as after a top-level await.
setTimeout(() => serveTool((args, ctx) => (acts[args.act] ?? behave)(args, ctx)), 20);
