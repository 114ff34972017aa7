import { getRequestListener } from "@hono/node-server";
import { createServer } from "node:http";
import { chatSessionId } from "toolcallcontrol/ag-ui";
import { connect } from "toolcallcontrol/client";
import { createHandler } from "toolcallcontrol/server";
import { ASK, listen, pageTool } from "../remote/support.js";
import { calls, runnerFor, tool } from "../support/agent.js";

export const CHAT = "Chat-Aa1";
export const REFUND = calls(["refund", { orderId: "17" }]);
export const SCENARIO = [calls("read_form"), calls("get_order"), REFUND, "Refunded."];
export const CUSTOMER = { authorize: () => ({ by: "customer", owner: "customer" }) };

export const mount = (handler) =>
  listen(createServer(getRequestListener(handler, { overrideGlobalObjects: false })));

/** A shop with a scripted model, behind a real server. `wire` is all that the server has sent. */
export async function shop(create, { handler = {}, rules = [], profile, ...agent } = {}) {
  const refund = tool("refund");
  const tools = [
    refund,
    tool("get_order", { effect: "read", tags: ["read"], run: () => ({ card: "SECRET" }) }),
    pageTool("read_form", { effect: "read" }),
    pageTool("fill_form"),
  ];
  const setup = {
    tools,
    script: SCENARIO,
    profile: { rules: [ASK, ...rules], ...profile },
    ...agent,
  };
  const { runner, proposer } = runnerFor(setup);
  const errors = [];
  const options = {
    runner,
    authorize: () => ({ by: "lead", grant: ["approve"] }),
    onError: (error) => errors.push(error),
    ...handler,
  };
  const endpoint = create(options);
  const self = {
    runner,
    proposer,
    errors,
    refunds: refund.runs,
    wire: "",
    bodies: [],
    /** Another server on the same store. */
    another: () =>
      mount(create({ ...options, runner: runnerFor({ ...setup, log: runner.log }).runner })),
    session: () => runner.openSession(chatSessionId(CHAT)),
    events: async (type) => (await (await self.session()).events()).filter((e) => e.type === type),
    async managerApproves(edit) {
      const authorize = () => ({ by: "manager", grant: ["approve"] });
      const source = connect(await mount(createHandler({ runner, authorize })));
      const session = await source.openSession(chatSessionId(CHAT));
      return session.approve(session.state.pending[0].id, edit);
    },
    async post(body, url = self.url) {
      const headers = { "content-type": "application/json" };
      const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
      return { status: response.status, text: await response.text() };
    },
  };
  self.url = await mount(async (request) => {
    if (request.method === "POST") self.bodies.push(await request.clone().json());
    const response = await endpoint(request);
    const transform = (chunk, out) => {
      self.wire += Buffer.from(chunk).toString();
      out.enqueue(chunk);
    };
    return new Response(response.body?.pipeThrough(new TransformStream({ transform })), response);
  });
  return self;
}
