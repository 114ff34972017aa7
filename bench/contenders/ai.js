import { generateText, isStepCount, tool } from "ai";
import { input, NAMES, nextCall, runTool } from "../workload.js";

const tools = Object.fromEntries(
  NAMES.map((name) => [name, tool({ description: name, inputSchema: input, execute: runTool })]),
);
const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };
// Not the SDK's mock, which would add the cost of recording every request.
const model = {
  specificationVersion: "v4",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate() {
    const call = nextCall();
    const part = call
      ? { type: "tool-call", toolCallId: call.id, toolName: call.name, input: call.args }
      : { type: "text", text: "Done." };
    return {
      content: [part],
      finishReason: { unified: call ? "tool-calls" : "stop" },
      usage,
      warnings: [],
    };
  },
};

export const setUp = () => () =>
  generateText({
    model,
    tools,
    prompt: "Go",
    stopWhen: isStepCount(1e6),
    telemetry: { isEnabled: false },
  });
