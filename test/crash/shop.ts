// One small agent for every fault test, in Node and in a page. Its model is scripted and keeps no
// state, so any process can carry on where another one died.
import { defineTool, LoopRunner, ToolCallError, ToolRegistry } from "toolcallcontrol";
import { MockProposer } from "toolcallcontrol/testing";

/** What each order takes, a step at a time. */
const PLAN = [["get_order", "get_stock"], ["restock"], ["refund"], ["mail"]];
export const TOOLS = PLAN.flat();
export const WRITES = ["refund", "mail"];

/**
 * `effect` is told of each run of a tool, and `mailed` says whether a call sent its mail. `at` may
 * hold the agent up at "model", "reply", "before TOOL" or "after TOOL".
 */
export function shop(log, { effect, mailed, at }) {
  const tool = (id, options) =>
    defineTool({
      id,
      description: id,
      venue: "server",
      input: { type: "object", properties: { order: { type: "string" } } },
      async run({ order }, { callId, attempt, idempotencyKey }) {
        await at(`before ${id}`);
        await effect({ tool: id, order, call: callId, attempt, key: idempotencyKey });
        await at(`after ${id}`);
        return "ok";
      },
      ...options,
    });
  const tools = [
    tool("get_order", { effect: "read" }),
    tool("get_stock", { effect: "read" }),
    tool("restock", { effect: "idempotent" }),
    tool("refund", { effect: "write" }),
    tool("mail", {
      effect: "write",
      async reconcile(_, { callId }) {
        if (await mailed(callId)) return "ok";
        throw new ToolCallError("not_sent", "The mail was not sent.");
      },
    }),
  ];

  const proposer = new MockProposer(async ({ state, onDelta }) => {
    const turn = state.turns.at(-1);
    const order = turn.content[0].text;
    const made = state.calls.filter((call) => call.turn === turn.index);
    const last = made.at(-1);
    // As a real model might, it tries a refund again when it does not hear how the first went.
    const next =
      last?.tool === "refund" && last.status === "unknown"
        ? ["refund"]
        : PLAN.find(([id]) => !made.some((call) => call.tool === id));
    onDelta("Order ");
    await at(next ? "model" : "reply");
    return next ? { calls: next.map((id) => ({ tool: id, args: { order } })) } : `Order ${order}.`;
  });

  const rules = [{ id: "ask-first", tools: ["refund"], otherwise: "ask" }];
  const registry = new ToolRegistry({ tools, profiles: { shop: { tools: ["*"], rules } } });
  return new LoopRunner({ registry, proposer, log });
}

/**
 * Takes an order to its end, approving its refund but not a second one. Every command has a key, so
 * after a crash this is simply called again. `acknowledged` gets each key as its command resolves.
 */
export async function serve(session, order, acknowledged = (_key) => {}) {
  let key = `send ${order}`;
  let result = await session.send(String(order), { key });
  for (;;) {
    acknowledged(key);
    const [ask] = result.pending;
    if (!ask) return result;
    key = `answer ${ask.id}`;
    const answer = ask.rules.includes("outcome_unknown") ? session.deny : session.approve;
    result = await answer(ask.id, { key });
  }
}
