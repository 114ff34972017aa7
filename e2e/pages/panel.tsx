import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { defineTool, LoopRunner, MemoryEventLog, ToolRegistry } from "toolcallcontrol";
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { mountDevtools, ProductionDevtools } from "toolcallcontrol/devtools";

const element = document.getElementById("root")!;
Object.assign(document.body.style, { margin: 0 });
Object.assign(element.style, { height: "100vh" });

/** Time passes only when a scripted model or tool says so, which makes the waterfall exact. */
const clock = { time: Date.now(), now: () => clock.time };
const tool = (id, more) =>
  defineTool({
    id,
    description: `The ${id} tool`,
    venue: "client",
    input: { type: "object" },
    run: (args) => ((clock.time += 100), args),
    ...more,
  });
const tools = [
  tool("lookup", { effect: "read", tags: ["read"] }),
  tool("refund", { effect: "write", tags: ["money"] }),
  tool("wipe", { effect: "write" }),
];
const main = {
  tools: ["lookup", "refund"],
  traceRequirements: { read: 2 },
  toolQuotas: { refund: 1 },
  maxSteps: 10,
  maxTokens: 1000,
  rules: [
    {
      id: "large",
      tags: ["money"],
      require: "args.amount <= 100",
      otherwise: "ask",
      reason: "Above $100.",
    },
  ],
};

/** A runner whose scripted model gives the proposals in `script`, and then says "done". */
function runnerOn(log, script = [], { profile, ...options } = {}) {
  const usage = { inputTokens: 40, outputTokens: 10 };
  const propose = async () => {
    clock.time += 300;
    return { usage, ...(script.shift() ?? { text: "Scripted reply" }) };
  };
  const registry = new ToolRegistry({ tools, profiles: { main: { ...main, ...profile } } });
  return new LoopRunner({ log, clock, registry, proposer: { propose }, ...options });
}

/** A refused "done", two lookups, a refused call, and a refund that is left waiting. */
async function story(log, id = "story") {
  const call = (name, args) => ({ calls: [{ tool: name, args }] });
  const runner = runnerOn(log, [
    { text: "It has probably shipped." },
    call("lookup", { order: 17 }),
    call("wipe", { all: true }),
    call("lookup", { order: 18 }),
    call("refund", { order: 18, amount: 148 }),
  ]);
  const session = await runner.createSession({ id, profile: "main" });
  await session.send("Refund my kettle");
  return { runner, session };
}

let unmount;
function show(source, options) {
  unmount?.();
  unmount = mountDevtools(element, source, options);
}

function dock(source) {
  createRoot(element).render(
    <StrictMode>
      <ProductionDevtools source={source} />
    </StrictMode>,
  );
}

Object.assign(globalThis, { show, dock, story, runnerOn, clock, hide: () => unmount() });
Object.assign(globalThis, { MemoryEventLog, IndexedDbEventLog });
