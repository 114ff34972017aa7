import { vi } from "vitest";

/** One major of the AI SDK, and the adapter as it is when that major is installed as "ai". */
export async function load(major) {
  const ai = await (major === 6 ? vi.importActual("ai") : import("ai7"));
  const mocks = await (major === 6 ? import("ai/test") : import("ai7/test"));
  vi.resetModules();
  vi.doMock("ai", () => ai);
  const adapter = await import("toolcallcontrol/ai-sdk");
  const Mock = major === 6 ? mocks.MockLanguageModelV3 : mocks.MockLanguageModelV4;

  /** A scripted model. Each reply is a list of stream parts, or an error to throw. */
  function scripted(...replies) {
    const prompts = [];
    const next = ({ prompt }) => {
      prompts.push(prompt);
      const reply = replies.shift() ?? [say("Done."), finish("stop")].flat();
      if (reply instanceof Error) throw reply;
      return reply;
    };
    const model = new Mock({
      doStream: async (options) => ({ stream: mocks.convertArrayToReadableStream(next(options)) }),
      doGenerate: async (options) => {
        const parts = next(options);
        const content = parts.filter(({ type }) => type === "tool-call");
        return { ...parts.at(-1), content, warnings: [] };
      },
    });
    return Object.assign(model, { prompts });
  }
  return { ai, adapter, scripted };
}

export const say = (...deltas) => [
  { type: "text-start", id: "0" },
  ...deltas.map((delta) => ({ type: "text-delta", id: "0", delta })),
  { type: "text-end", id: "0" },
];

export const finish = (unified) => ({
  type: "finish",
  finishReason: { unified, raw: unified },
  usage: { inputTokens: { total: 7 }, outputTokens: { total: 3 } },
});

export const call = (toolName, input, toolCallId = "call_0") => ({
  type: "tool-call",
  toolCallId,
  toolName,
  input: JSON.stringify(input),
});

export const step = (...parts) => [...parts, finish("tool-calls")];
