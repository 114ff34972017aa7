import { z } from "zod";
import { agent, calls, tool } from "../support/agent.js";

export const profile = {
  tools: ["get", "refund"],
  rules: [
    { id: "look", tools: ["refund"], after: { tools: ["get"], same: ["order"] } },
    { id: "large", tags: ["money"], require: "args.amount <= 100", otherwise: "ask" },
  ],
};

/** A scripted session: an early refund is refused, a large one approved, and a tool is off limits. */
export async function shop(options = {}) {
  const tools = [
    tool("get", { effect: "read", tags: ["read"], run: () => ({ status: "délivré" }) }),
    tool("refund", { tags: ["money"], input: z.object({ order: z.number(), amount: z.number() }) }),
    tool("wipe"),
  ];
  const refund = calls(["refund", { order: 1, amount: 150 }]);
  const script = [refund, calls(["get", { order: 1 }]), refund, calls("wipe"), { text: "Done" }];
  const made = await agent({ tools, profile, script, ...options });
  const { pending } = await made.session.send("Refund order 1");
  await made.session.approve(pending[0].id, { by: "lead" });
  return { ...made, tools, events: await made.session.events() };
}
