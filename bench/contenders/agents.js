import { Agent, Runner, setTracingDisabled, tool, Usage } from "@openai/agents";
import { input, NAMES, nextCall, runTool } from "../workload.js";

setTracingDisabled(true);
const model = {
  async getResponse() {
    const call = nextCall();
    const item = call
      ? {
          type: "function_call",
          callId: call.id,
          name: call.name,
          arguments: call.args,
          status: "completed",
        }
      : {
          type: "message",
          role: "assistant",
          status: "completed",
          content: [{ type: "output_text", text: "Done." }],
        };
    return { usage: new Usage(), output: [item] };
  },
};
const tools = NAMES.map((name) =>
  tool({ name, description: name, parameters: input, execute: runTool }),
);
const agent = new Agent({ name: "bench", model, tools });
const runner = new Runner({ tracingDisabled: true });

export const setUp = () => () => runner.run(agent, "Go", { maxTurns: 1e6 });
