export { createHandler, type Handler } from "./handler.js";
export type { Access, Attempt, HandlerOptions, Limits, Permission, Release } from "./options.js";
