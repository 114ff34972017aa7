export type { ModelErrorCode } from "../shared/failure.js";
export { OpenAIProposer, type OpenAIProposerOptions } from "./proposer.js";
