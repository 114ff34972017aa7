// Contracts only, with no handlers, so that a page and a server can share them.
import { defineTool } from "toolcallcontrol";
import * as z from "zod";

const orderId = z.string().describe('The order number, such as "1041"');

export const listOrders = defineTool({
  id: "list_orders",
  description: "List the customer's orders.",
  venue: "client",
  effect: "read",
  tags: ["lookup"],
  input: z.object({}),
});

export const getOrder = defineTool({
  id: "get_order",
  description: "Look up one order: its total, status, delivery, address and refunds.",
  venue: "client",
  effect: "read",
  tags: ["lookup"],
  input: z.object({ orderId }),
});

export const changeAddress = defineTool({
  id: "change_address",
  description: "Change the delivery address of an order that has not shipped.",
  venue: "client",
  effect: "idempotent",
  input: z.object({ orderId, address: z.string().min(5).max(120) }),
});

export const refund = defineTool({
  id: "refund",
  description: "Refund all or part of a delivered order.",
  venue: "client",
  effect: "write",
  tags: ["money"],
  input: z.object({ orderId, amount: z.number().min(0.01).describe("In dollars") }),
});

/** Only a page can do this, so its handler comes from a component, through `useTool`. */
export const showOrder = defineTool({
  id: "show_order",
  description: "Highlight an order on the customer's screen, and scroll to it.",
  venue: "client",
  effect: "idempotent",
  repeatable: true,
  input: z.object({ orderId }),
});

/** Installed, but left out of the support profile. */
export const deleteOrder = defineTool({
  id: "delete_order",
  description: "Erase an order from the shop's records.",
  venue: "client",
  effect: "write",
  input: z.object({ orderId }),
});
