// Compiled by params.test.ts. Each expected error fails the test if it goes away.
import type { AiSdkProposerOptions } from "toolcallcontrol/ai-sdk";
import type { AnthropicProposerOptions } from "toolcallcontrol/anthropic";
import type { OpenAIClassifierOptions, OpenAIProposerOptions } from "toolcallcontrol/openai";

type Chat = Extract<OpenAIProposerOptions, { api?: "chat" }>["params"];
type Responses = Extract<OpenAIProposerOptions, { api: "responses" }>["params"];
type Classifier = OpenAIClassifierOptions["params"];
type Anthropic = AnthropicProposerOptions["params"];
type AiSdk = AiSdkProposerOptions["params"];

interface Tuning {
  temperature: number;
}
interface VendorOnly {
  top_k: number;
}
declare const mine: Tuning | VendorOnly;
type Each = [Chat, Responses, Classifier, Anthropic, AiSdk];
export const interfaces: Each = [mine, mine, mine, mine, mine];
export const literals: Each = [{ a: 1 }, { a: 1 }, { a: 1 }, { a: 1 }, { a: 1 }];

// @ts-expect-error A known parameter keeps its type.
export const mistyped: Chat = { temperature: "0" };
// @ts-expect-error The proposer owns it.
export const system: Anthropic = { system: "Be brief." };
// @ts-expect-error The proposer owns it.
export const tools: AiSdk = { tools: [] };
// @ts-expect-error Parameters are an object.
export const text: AiSdk = "temperature=0";
