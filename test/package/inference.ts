// Compiled against the packed package. Each expected error fails the test if it goes away.
import OpenAI from "openai";
import {
  defineTool,
  loadProfileBundle,
  LoopRunner,
  ToolRegistry,
  type CallStatus,
} from "toolcallcontrol";
import { OpenAIProposer } from "toolcallcontrol/openai";
import { useSession, useSessions, useTool, type CallPart } from "toolcallcontrol/react";
import { z } from "zod";

const refund = defineTool({
  id: "refund",
  description: "Refund an order",
  venue: "server",
  input: z.object({ orderId: z.string(), amount: z.number().default(0) }),
  output: z.object({ receipt: z.string() }),
});

const implemented = refund.implement((args, ctx) => ({
  receipt: args.orderId + args.amount.toFixed() + ctx.idempotencyKey,
}));
// @ts-expect-error There is no such argument.
refund.implement((args) => ({ receipt: args.order }));
// @ts-expect-error The result does not match the output schema.
refund.implement(() => ({ receipt: 17 }));

const plain = defineTool({
  id: "plain",
  description: "Has a plain JSON Schema",
  venue: "client",
  input: { type: "object" },
  // @ts-expect-error Its arguments are JSON, never `any`.
  run: (args) => args.text.length,
});

const registry = new ToolRegistry({ tools: [implemented, plain] });
const proposer = new OpenAIProposer({ client: new OpenAI(), model: "m" });
const session = await new LoopRunner({ registry, proposer }).createSession();
const result = await session.call("refund", {});
// @ts-expect-error A result has an output only when it is ok.
console.log(result.output);
// @ts-expect-error "sometimes" is not a setting.
registry.setProfile("p", { tools: ["*"], repeats: "sometimes" });

const runner = new LoopRunner({ registry, proposer });
const chat = useSession(runner, { id: "chat-1" });
useTool(chat.session, refund, (args) => ({ receipt: args.amount.toFixed() }));
// @ts-expect-error A handler cannot widen its tool's result.
useTool(chat.session, refund, () => ({ receipt: 17 }));
// @ts-expect-error There is no such argument.
useTool(chat.session, refund, (args) => ({ receipt: args.order }));
// @ts-expect-error There is no session until it has loaded.
console.log(chat.session.id);
useSessions(runner).sessions.map(({ updatedAt }) => updatedAt.toFixed());

declare const part: CallPart;
// Parts cover exactly the states that a call has.
part.status satisfies CallStatus;
session.state.calls[0]!.status satisfies CallPart["status"];
if (part.status === "unknown") console.log(part.error.code, part.ran);
// @ts-expect-error A call that is running has no output.
if (part.status === "running") console.log(part.output);

// What may be missing can be passed on as it is, under the settings of `tsc --init` too.
const { routing } = loadProfileBundle("");
declare const maybe: string | undefined;
void new LoopRunner({ registry: new ToolRegistry(), routing })
  .createSession({ id: maybe })
  .then((opened) => opened.deny("call", { by: maybe, key: maybe }));
