import type { OpenAI } from "openai";
import { isObject, type Json } from "../../json/json.js";
import type { Proposer, ProposeRequest } from "../../loop/proposer.js";
import type { Clock } from "../../model/clock.js";
import { ControlError } from "../../model/errors.js";
import type { ToolSpec } from "../../model/manifest.js";
import type { Proposal } from "../../model/proposal.js";
import { MAX_RETRIES, patienceOf, retrying, watched, type Patience } from "../shared/attempts.js";
import type { Api, Exchange, OpenAIClient } from "./api.js";
import { chatApi, type ReservedParam } from "./chat.js";
import { explain } from "./errors.js";
import { Toolset } from "./tools.js";

export interface OpenAIProposerOptions {
  /** Your client from the `openai` package, version 6 or 7, for any compatible endpoint. */
  readonly client: OpenAIClient;
  readonly model: string;
  /** Show text in `state.draft` as it is written. Default: true. */
  readonly stream?: boolean;
  /** Have the provider hold the model to each schema that has a strict form. Default: false. */
  readonly strict?: boolean;
  /** Other request parameters, such as `temperature`, including an endpoint's own. */
  readonly params?: Partial<Omit<OpenAI.ChatCompletionCreateParams, ReservedParam>> & {
    readonly [name in ReservedParam]?: never;
  } & Readonly<Record<string, unknown>>;
  /** Further tries after a passing failure, up to 10. Default: the client's, which is 2. */
  readonly maxRetries?: number;
  /** The longest silence. Default: 2 minutes, or 10 minutes for the whole reply if not streaming. */
  readonly idleTimeoutMs?: number;
  /**
   * Logged reasoning goes back only to the provider that issued it, known by the client's
   * `baseURL`. Name the provider here if that URL varies, or if one URL serves several.
   */
  readonly issuer?: string;
  /** The source of time for the idle timer and for waits between tries. */
  readonly clock?: Clock;
}

/**
 * A model behind OpenAI's Chat Completions API, or any endpoint that is compatible with it.
 *
 * @example
 * const proposer = new OpenAIProposer({ client: new OpenAI(), model: "gpt-4.1" });
 * const runner = new LoopRunner({ registry, proposer });
 */
export class OpenAIProposer implements Proposer {
  readonly #client: OpenAIClient;
  readonly #api: Api;
  readonly #stream: boolean;
  readonly #strict: boolean;
  readonly #patience: Patience;
  readonly #toolsets = new WeakMap<readonly ToolSpec[], Toolset>();

  constructor(options: OpenAIProposerOptions) {
    assertOptions(options);
    const { client, model, stream = true, strict = false, params = {} } = options;
    this.#client = client;
    this.#stream = stream;
    this.#strict = strict;
    this.#api = chatApi({
      client,
      model,
      stream,
      params,
      endpoint: options.issuer ?? client.baseURL,
    });
    this.#patience = patienceOf({
      maxRetries: options.maxRetries ?? Math.min(client.maxRetries ?? 2, MAX_RETRIES),
      idleTimeoutMs: options.idleTimeoutMs ?? (stream ? 120_000 : 600_000),
      clock: options.clock,
    });
  }

  async propose(request: ProposeRequest): Promise<Proposal> {
    const tools = this.#toolsets.get(request.tools) ?? new Toolset(request.tools, this.#strict);
    this.#toolsets.set(request.tools, tools);
    const exchange = this.#api(request, tools);
    return retrying(this.#patience, request.signal, () => this.#attempt(exchange, request));
  }

  async #attempt(exchange: Exchange, { signal, onDelta }: ProposeRequest): Promise<Proposal> {
    const reply = exchange.newReply();
    let answering = false;
    let drafted = false;
    try {
      await watched(this.#patience, signal, async (attempt) => {
        // The SDK's own retries are off: they miss cut streams, and version 6 waits without bound.
        const body = await exchange.send({ signal: attempt.signal, maxRetries: 0 });
        answering = true;
        if (!this.#stream) return void reply.add(body as Json);
        for await (const frame of body as AsyncIterable<Json>) {
          if (attempt.signal.aborted) return;
          const text = reply.add(frame);
          if (reply.whole) attempt.whole();
          else attempt.alive();
          if (text === "") continue;
          drafted = true;
          onDelta(text);
        }
      });
      return reply.proposal();
    } catch (thrown) {
      signal.throwIfAborted();
      const now = this.#patience.clock.now();
      const error = explain(thrown, { key: this.#client.apiKey, now, answering });
      // Only the usage frame was lost.
      if (error.code === "stream_cut" && reply.whole) return reply.proposal();
      if (drafted) onDelta("", { restart: true });
      throw error;
    }
  }
}

const OPTIONS = "client model stream strict params maxRetries idleTimeoutMs issuer clock".split(
  " ",
);

function assertOptions(options: OpenAIProposerOptions): void {
  const refuse = (message: string) => new ControlError("invalid_argument", message);
  const client = options?.client;
  if (
    typeof client?.chat?.completions?.create !== "function" ||
    typeof client.baseURL !== "string"
  ) {
    throw refuse('OpenAIProposer needs `client`: pass `new OpenAI()` from the "openai" package.');
  }
  if (typeof options.model !== "string" || options.model.trim() === "") {
    throw refuse("OpenAIProposer needs `model`: the name that the endpoint knows the model by.");
  }
  if (options.params !== undefined && !isObject(options.params)) {
    throw refuse("`params` is an object of request parameters, such as `{ temperature: 0 }`.");
  }
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown !== undefined) {
    throw refuse(
      `OpenAIProposer has no option \`${unknown}\`. Request parameters go in \`params\`, and the key and baseURL go to the client.`,
    );
  }
}
