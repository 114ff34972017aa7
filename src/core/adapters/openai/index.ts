export type { ModelErrorCode } from "../shared/failure.js";
export { OpenAIClassifier, type OpenAIClassifierOptions } from "./classifier.js";
export { OpenAIProposer, type OpenAIProposerOptions } from "./proposer.js";
