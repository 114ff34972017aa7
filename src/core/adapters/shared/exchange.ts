import type { Json } from "../../json/json.js";
import type { ProposeRequest } from "../../loop/proposer.js";
import type { Proposal } from "../../model/proposal.js";
import { MAX_RETRIES, patienceOf, retrying, watched, type Patience } from "./attempts.js";
import type { ModelOptions } from "./options.js";
import { explain, type Advise } from "./sdk-errors.js";

/** One request, which may be sent more than once. */
export interface Exchange<Result = Proposal> {
  /** Resolves to the body or, when streaming, to its frames. */
  send(options: { signal: AbortSignal; maxRetries: 0 }): PromiseLike<unknown>;
  newReply(): Reply<Result>;
}

export interface Reply<Result = Proposal> {
  /** Takes a frame or a whole body, and gives the text that it added. */
  add(frame: Json | undefined): string;
  /** The provider has said that it finished. */
  readonly whole: boolean;
  /** Throws a `ModelError` if the reply is incomplete or unusable. */
  result(): Result;
}

type Listener = Pick<ProposeRequest, "signal" | "onDelta">;

/** Carries exchanges through a provider's SDK, with the retries, timers and errors common to all. */
export class Transport {
  readonly #client: ModelOptions["client"];
  readonly #stream: boolean;
  readonly #patience: Patience;
  readonly #advise: Advise;

  /** `thinksSilently`: the API may stream nothing for as long as the model reasons. */
  constructor(options: ModelOptions, provider: { advise: Advise; thinksSilently: boolean }) {
    const { client, stream = true } = options;
    this.#client = client;
    this.#stream = stream;
    this.#advise = provider.advise;
    this.#patience = patienceOf({
      maxRetries: options.maxRetries ?? Math.min(client.maxRetries ?? 2, MAX_RETRIES),
      idleTimeoutMs:
        options.idleTimeoutMs ?? (stream && !provider.thinksSilently ? 120_000 : 600_000),
      clock: options.clock,
    });
  }

  run<Result>(exchange: Exchange<Result>, listener: Listener): Promise<Result> {
    return retrying(this.#patience, listener.signal, () => this.#attempt(exchange, listener));
  }

  async #attempt<Result>(exchange: Exchange<Result>, { signal, onDelta }: Listener) {
    const reply = exchange.newReply();
    let answering = false;
    let drafted = false;
    try {
      await watched(this.#patience, signal, async (attempt) => {
        // The SDKs' own retries are off: they miss cut streams, and some wait without bound.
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
      }).catch((thrown: unknown) => {
        // If the connection broke after the reply was whole, only a closing frame was lost.
        if (!reply.whole || signal.aborted) throw thrown;
        if (this.#explain(thrown, answering).code !== "stream_cut") throw thrown;
      });
      return reply.result();
    } catch (thrown) {
      signal.throwIfAborted();
      if (drafted) onDelta("", { restart: true });
      throw this.#explain(thrown, answering);
    }
  }

  #explain(thrown: unknown, answering: boolean) {
    const key = this.#client.apiKey || this.#client.authToken;
    const now = this.#patience.clock.now();
    return explain(thrown, { key, now, answering, advise: this.#advise });
  }
}
