import { createHandler } from "toolcallcontrol/server";
import { look, refund, shop, step } from "./shop.js";

/**
 * A server with a scripted model. `post` gives the reply to a message once its run is at rest, and
 * `watch` the first frame of a stream.
 */
export function server() {
  const script = [
    step(look("17")),
    step(refund("17", 250)),
    step(refund("17", 7), ["confirm", { orderId: "17" }]),
    "Refunded.",
  ];
  const runs = [];
  const handler = createHandler({
    runner: shop({ script }).runner,
    authorize: () => ({
      by: "lead",
      profile: "support",
      grant: ["approve", "settle", "call", "list"],
    }),
    waitUntil: (run) => void runs.push(run),
  });
  const url = "http://shop.example/api/agent";
  return {
    async post(message) {
      const headers = { "content-type": "application/json" };
      const response = await handler(
        new Request(url, { method: "POST", headers, body: JSON.stringify(message) }),
      );
      // After a claim, the run waits for the page's result.
      if (message.type !== "claim") await Promise.all(runs);
      return { status: response.status, body: await response.json() };
    },
    async watch(query) {
      const reader = (await handler(new Request(`${url}?${query}`))).body.getReader();
      const { value } = await reader.read();
      await reader.cancel();
      return new TextDecoder().decode(value);
    },
  };
}
