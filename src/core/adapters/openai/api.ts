import type { Json } from "../../json/json.js";
import type { ProposeRequest } from "../../loop/proposer.js";
import type { Proposal } from "../../model/proposal.js";
import type { Toolset } from "./tools.js";

/**
 * The part of an `openai` client that is used. It is a shape rather than the SDK's class, whose
 * private members would refuse a client from another installed copy.
 */
export interface OpenAIClient {
  readonly baseURL: string;
  readonly apiKey?: unknown;
  readonly maxRetries?: number;
  readonly chat: {
    readonly completions: { create(body: never, options: never): PromiseLike<unknown> };
  };
}

export interface ApiSettings {
  readonly client: OpenAIClient;
  readonly model: string;
  readonly stream: boolean;
  readonly params: Readonly<Record<string, unknown>>;
  /** Stands for the provider when deciding who may be sent opaque data. */
  readonly endpoint: string;
}

/** What is particular to one of OpenAI's APIs. Retries, timers and errors are common to all. */
export type Api = (request: ProposeRequest, tools: Toolset) => Exchange;

/** One request, which may be sent more than once. */
export interface Exchange {
  /** Resolves to the body or, when streaming, to its frames. */
  send(options: { signal: AbortSignal; maxRetries: 0 }): PromiseLike<unknown>;
  newReply(): Reply;
}

export interface Reply {
  /** Takes a frame or a whole body, and gives the text that it added. */
  add(frame: Json | undefined): string;
  /** The provider has said that it finished. */
  readonly whole: boolean;
  /** Throws a `ModelError` if the reply is incomplete or unusable. */
  proposal(): Proposal;
}
