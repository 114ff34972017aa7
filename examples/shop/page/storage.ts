// What the page keeps across reloads, apart from the log.
import { ORDERS, Shop, type Order } from "../agent/shop.js";
import { choice } from "./choice.js";

const ORDERS_KEY = "kiln-and-kettle.orders";
const SESSION_KEY = `kiln-and-kettle.${choice.mode}.session`;

function storedOrders(): readonly Order[] {
  const text = localStorage.getItem(ORDERS_KEY);
  return text ? (JSON.parse(text) as Order[]) : ORDERS;
}

/** A shop that saves every change, and follows those made in other tabs. */
export function openStoredShop(): Shop {
  const shop = new Shop(storedOrders());
  shop.subscribe(() => localStorage.setItem(ORDERS_KEY, JSON.stringify(shop.orders())));
  addEventListener("storage", ({ key }) => {
    if (key === ORDERS_KEY) shop.replace(storedOrders());
  });
  return shop;
}

export function newSessionId(): string {
  const id = `chat-${crypto.randomUUID().slice(0, 8)}`;
  localStorage.setItem(SESSION_KEY, id);
  return id;
}

export const currentSessionId = (): string => localStorage.getItem(SESSION_KEY) ?? newSessionId();
