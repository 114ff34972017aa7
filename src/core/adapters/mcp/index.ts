export type { ToolOverrides } from "../host.js";
export { registerMcpTools, type McpToolsOptions } from "./client.js";
export { serveMcpTools } from "./server.js";
