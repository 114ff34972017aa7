import { defineTool, LoopRunner, ToolRegistry, type EventLog } from "toolcallcontrol";
import { MockProposer } from "toolcallcontrol/testing";
import { z } from "zod";

const getOrder = defineTool({
  id: "get_order",
  description: "Look up an order",
  venue: "client",
  effect: "read",
  tags: ["read"],
  input: z.object({ orderId: z.string() }),
  run: ({ orderId }) => ({ orderId, item: "Théière 急須 🫖", total: 0.1 + 0.2, paid: new Date(0) }),
});

const refund = defineTool({
  id: "refund",
  description: "Refund an order",
  venue: "client",
  input: z.object({ orderId: z.string(), amount: z.number(), currency: z.string().default("€") }),
  run: (args, ctx) => ({ refunded: args.amount, key: ctx.idempotencyKey }),
});

const support = {
  tools: ["get_order", "refund"],
  traceRequirements: { read: 2 },
  rules: [{ id: "large", tools: ["refund"], require: "args.amount <= 100", otherwise: "ask" }],
} as const;

/** Runs two turns with a scripted model and a fixed clock and ids, and gives the stored lines. */
export async function runScriptedSession(log: EventLog): Promise<string[]> {
  let now = 1_700_000_000_000;
  let id = 0;
  const runner = new LoopRunner({
    registry: new ToolRegistry({ tools: [getOrder, refund], profiles: { support } }),
    proposer: new MockProposer([
      { text: "Tout va bien." },
      { calls: ["17", "18"].map((orderId) => ({ tool: "get_order", args: { orderId } })) },
      { text: "Deux théières 🫖\u2028二つ" },
      { calls: [{ tool: "erase_orders", args: {} }] },
      { calls: [{ tool: "refund", args: { orderId: "17", amount: 120 } }] },
      { text: "Remboursé." },
    ]),
    log,
    clock: { now: () => now },
    ids: () => `id${id++}`,
  });
  const session = await runner.createSession({ profile: "support" });
  await session.send("Où sont mes commandes ? 注文");
  now += 60_000;
  const { pending } = await session.send("Remboursez la première.");
  now += 60_000;
  await session.approve(pending[0].id, { by: "lead" });
  return log.read(session.id);
}
