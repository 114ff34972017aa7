// Runs by itself, because code that a test evaluates in a page is exempt from the page's policy.
import { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { MockProposer } from "toolcallcontrol/testing";
import { IndexedDbEventLog } from "toolcallcontrol/browser";

const ran: unknown[] = [];
const refund = defineTool({
  id: "refund",
  description: "Refund an order",
  venue: "client",
  input: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
  run: (args) => ran.push(args),
});
const rules = [{ id: "small", tools: ["refund"], require: "args.amount <= 100" }];
const runner = new LoopRunner({
  registry: new ToolRegistry({ tools: [refund], profiles: { shop: { tools: ["refund"], rules } } }),
  proposer: new MockProposer([
    { calls: ["five", 500, 5].map((amount) => ({ tool: "refund", args: { amount } })) },
    { text: "Refunded." },
  ]),
  log: new IndexedDbEventLog(),
});
const session = await runner.createSession({ profile: "shop" });
const { status } = await session.send("Refund my order");
document.body.textContent = JSON.stringify({ status, ran });

// A violation on purpose. Reports come in order, so this one shows that none came before it.
document.body.append(Object.assign(new Image(), { src: "/forbidden.png" }));
