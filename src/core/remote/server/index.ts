export { createHandler, type Handler } from "./handler.js";
export type { Access, Attempt, HandlerOptions, Permission } from "./options.js";
