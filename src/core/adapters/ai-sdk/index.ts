export { chatSessionId, createChatHandler } from "./endpoint.js";
export type { ToolOverrides } from "../host.js";
export { toolContracts, type AiSdkTools } from "./contracts.js";
export { governTools, type GovernOptions } from "./govern.js";
export { AiSdkProposer, type AiSdkProposerOptions } from "./proposer.js";
