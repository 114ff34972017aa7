import { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { MockProposer } from "toolcallcontrol/testing";

/** A runner whose scripted model asks for two refunds, of which a CEL rule allows one. */
export function refundRunner(venue, log) {
  const refund = defineTool({
    id: "refund",
    description: "Refund an order",
    venue,
    input: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
    run: ({ amount }) => ({ refunded: amount }),
  });
  const rules = [{ id: "small", tools: ["refund"], require: "args.amount <= 100" }];
  const calls = [500, 5].map((amount) => ({ tool: "refund", args: { amount } }));
  return new LoopRunner({
    registry: new ToolRegistry({ tools: [refund], profiles: { shop: { tools: ["*"], rules } } }),
    proposer: new MockProposer([{ calls }, "Refunded."]),
    log,
  });
}
