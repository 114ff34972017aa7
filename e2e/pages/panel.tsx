import { createRoot } from "react-dom/client";
import { defineTool, LoopRunner, MemoryEventLog, ToolRegistry } from "toolcallcontrol";
import { DevtoolsPanel } from "toolcallcontrol/devtools";

const root = createRoot(document.getElementById("root")!);
const echo = defineTool({
  id: "echo",
  description: "Returns its arguments",
  venue: "client",
  tags: ["read"],
  input: { type: "object" },
  run: (args) => args,
});

/** Shows the panel on a new, bare log, and returns a runner that writes to that log. */
function show(log = new MemoryEventLog()) {
  root.render(<DevtoolsPanel source={log} />);
  return new LoopRunner({
    log,
    proposer: { propose: async () => ({ text: "Scripted reply" }) },
    registry: new ToolRegistry({
      tools: [echo],
      profiles: { main: { tools: ["echo"], traceRequirements: { read: 2 } } },
    }),
  });
}

Object.assign(globalThis, { show, MemoryEventLog });
