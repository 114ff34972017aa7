import { defineTool, ToolRegistry } from "toolcallcontrol";
import { z } from "zod";

const PLAN = ["get_order", "reserve", "refund"];

/** A scripted model: it looks up, reserves and refunds, whatever the answers, and then ends. */
export const proposer = {
  propose({ messages }) {
    const tool = PLAN[messages.filter((message) => message.role === "tool").length];
    return tool ? { calls: [{ tool, args: { orderId: "17" } }] } : { text: "Done." };
  },
};

/** Two writes, of which the refund needs approval. `effect` hears of each one that runs. */
export function shop(effect) {
  const tool = (id, more) =>
    defineTool({
      id,
      description: id,
      venue: "server",
      input: z.object({ orderId: z.string() }),
      timeoutMs: 5000,
      run: async (_, { sessionId }) => (await effect(sessionId, id), { ok: true }),
      ...more,
    });
  return new ToolRegistry({
    tools: [
      tool("get_order", { effect: "read", run: () => ({ status: "delivered" }) }),
      tool("reserve"),
      tool("refund"),
    ],
    profiles: {
      default: { tools: PLAN, rules: [{ id: "refunds", tools: ["refund"], otherwise: "ask" }] },
    },
  });
}
