import type { Proposer, ProposeRequest } from "../../loop/proposer.js";
import type { Clock } from "../../model/clock.js";
import { ControlError, messageOf } from "../../model/errors.js";
import type { ToolSpec } from "../../model/manifest.js";
import type { Proposal } from "../../model/proposal.js";
import { patienceOf, retryAfter, retrying, watched, type Patience } from "../shared/attempts.js";
import { explainStatus, ModelError, quote } from "../shared/failure.js";
import { History } from "../shared/history.js";
import { ToolNames } from "../shared/names.js";
import { issuerOf } from "../shared/opaque.js";
import { appendMessage, type PromptMessage } from "./prompt.js";
import { Reply, type StreamPart } from "./reply.js";

/** The options of an `AiSdkProposer`. */
export interface AiSdkProposerOptions {
  /** A language model from a provider for version 6 or 7 of the AI SDK. */
  readonly model: {
    readonly specificationVersion: "v2" | "v3" | "v4";
    readonly provider: string;
    readonly modelId: string;
    doStream(options: never): PromiseLike<{ stream: unknown }>;
  };
  /** Call settings, such as `temperature`, `maxOutputTokens`, `headers` and `providerOptions`. */
  readonly params?: Readonly<Record<string, unknown>>;
  /** Further tries after a passing failure, up to 10. Default: 2. */
  readonly maxRetries?: number;
  /** The longest silence. Default: 2 minutes. */
  readonly idleTimeoutMs?: number;
  /** The source of time for the idle timer and for waits between tries. */
  readonly clock?: Clock;
}

/** The narrowest limit among providers. */
const MAX_NAME_LENGTH = 64;

/**
 * Any AI SDK language model as a proposer.
 *
 * @example
 * const proposer = new AiSdkProposer({ model: google("gemini-2.5-pro") });
 * const runner = new LoopRunner({ registry, proposer });
 */
export class AiSdkProposer implements Proposer {
  readonly #options: AiSdkProposerOptions;
  readonly #issuer: string;
  readonly #patience: Patience;
  readonly #history: History<PromptMessage>;
  readonly #names = new WeakMap<readonly ToolSpec[], ToolNames>();

  constructor(options: AiSdkProposerOptions) {
    const { model, params: _, maxRetries = 2, idleTimeoutMs = 120_000, clock, ...rest } = options;
    const version = model?.specificationVersion;
    if (!["v2", "v3", "v4"].includes(version))
      throw new ControlError(
        "invalid_argument",
        'AiSdkProposer needs `model`: a language model object of AI SDK 6 or 7. For a name, pass gateway("vendor/model").',
      );
    const [unknown] = Object.keys(rest);
    if (unknown !== undefined)
      throw new ControlError(
        "invalid_argument",
        `AiSdkProposer has no option \`${unknown}\`. Call settings go in \`params\`.`,
      );
    this.#options = options;
    this.#issuer = issuerOf("ai-sdk", model.provider, model.modelId);
    this.#patience = patienceOf({ maxRetries, idleTimeoutMs, clock });
    this.#history = new History((prompt, message, naming) =>
      appendMessage(prompt, message, naming, this.#issuer, version),
    );
  }

  async propose(request: ProposeRequest): Promise<Proposal> {
    const { tools, messages, instructions, signal } = request;
    const names =
      this.#names.get(tools) ??
      new ToolNames(
        tools.map(({ name }) => name),
        MAX_NAME_LENGTH,
      );
    this.#names.set(tools, names);
    const system = instructions ? [{ role: "system", content: instructions }] : [];
    const call = {
      ...this.#options.params,
      prompt: [...system, ...this.#history.of(messages, names)],
      tools:
        tools.length > 0
          ? tools.map((tool) => ({ type: "function", ...tool, name: names.toWire(tool.name) }))
          : undefined,
    };
    return retrying(this.#patience, signal, () => this.#attempt(call, names, request));
  }

  async #attempt(call: object, names: ToolNames, { signal, onDelta }: ProposeRequest) {
    const reply = new Reply(names, this.#issuer);
    let answering = false;
    try {
      await watched(this.#patience, signal, async (attempt) => {
        const { stream } = await this.#options.model.doStream({
          ...call,
          abortSignal: attempt.signal,
        } as never);
        answering = true;
        const reader = (stream as ReadableStream<StreamPart>).getReader();
        try {
          while (!reply.whole) {
            const { done, value } = await reader.read();
            if (done || attempt.signal.aborted) return;
            attempt.alive();
            const text = reply.add(value);
            if (text) onDelta(text);
          }
        } finally {
          reader.cancel().catch(() => {});
        }
      });
      return reply.proposal();
    } catch (thrown) {
      signal.throwIfAborted();
      if (answering) onDelta("", { restart: true });
      throw explain(thrown, answering, this.#patience.clock.now());
    }
  }
}

/** Whatever a provider threw, as a named failure. `APICallError` is read by its shape. */
function explain(thrown: unknown, answering: boolean, now: number): ModelError {
  if (thrown instanceof ModelError) return thrown;
  const { statusCode, isRetryable, responseHeaders } = Object(thrown) as {
    statusCode?: number;
    isRetryable?: boolean;
    responseHeaders?: Record<string, string>;
  };
  const said = `The provider said ${quote(messageOf(thrown), undefined)}.`;
  if (statusCode !== undefined && statusCode >= 400) {
    const [code, cause] = explainStatus(statusCode);
    const wait = retryAfter({ get: (name) => responseHeaders?.[name] ?? null }, now);
    return new ModelError(code, `${cause} ${said}`, wait);
  }
  if (answering)
    return new ModelError("stream_cut", `The reply broke off. Resume to try again. ${said}`);
  return isRetryable
    ? new ModelError("unreachable", `The provider could not be reached. Check the network. ${said}`)
    : new ModelError("client_error", `The request failed. Check the provider's options. ${said}`);
}
