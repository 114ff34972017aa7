export type { ModelErrorCode } from "../shared/failure.js";
export { AnthropicProposer, type AnthropicProposerOptions } from "./proposer.js";
