import { defineTool, LoopRunner, ToolRegistry } from "../../dist/core/index.js";
import { FileEventLog } from "../../dist/node/index.js";
import { input, NAMES, nextCall, runTool } from "../workload.js";

const tools = NAMES.map((id) =>
  defineTool({ id, description: id, venue: "server", input, run: runTool }),
);
const limits = { tools: ["*"], maxSteps: 1e6, maxCalls: 1e6 };
const rules = [
  { id: "after", tools: ["tool_5"], after: { tools: ["tool_0"], same: ["limit"] } },
  { id: "once", tools: ["*"], once: ["n"] },
];
const registry = new ToolRegistry({
  tools,
  profiles: { plain: limits, ruled: { ...limits, rules } },
});
const proposer = {
  async propose() {
    const call = nextCall();
    return call ? { calls: [{ tool: call.name, args: call.args }] } : { text: "Done." };
  },
};

export const runnerOn = (folder) =>
  new LoopRunner({ registry, proposer, log: folder && new FileEventLog(folder) });

export function setUp({ folder, ruled }) {
  return async () => {
    const session = await runnerOn(folder).createSession({ profile: ruled ? "ruled" : "plain" });
    const unsubscribe = ruled && session.subscribe(() => session.state);
    await session.send("Go");
    if (unsubscribe) unsubscribe();
    return session;
  };
}
