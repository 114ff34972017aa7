export type { ToolOverrides } from "../host.js";
export { registerMcpTools, type McpClient, type McpToolsOptions } from "./client.js";
export { serveMcpTools, type McpToolServer } from "./server.js";
