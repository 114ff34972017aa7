import type { Session, SessionOptions, SessionSource } from "../../core/loop/session.js";
import { failureOf, type Failure } from "../../core/model/errors.js";
import type { Pending, SessionState, SessionStatus } from "../../core/state/types.js";
import { Transcript, type ChatMessage } from "./messages.js";

/** What `useSession` shows. */
export interface View {
  /** Undefined until it has loaded, and on a server. */
  readonly session: Session | undefined;
  readonly status: "loading" | SessionStatus;
  readonly messages: readonly ChatMessage[];
  /** Text that the model is streaming. Only a component that reads it re-renders for each token. */
  readonly draft: string;
  readonly pending: readonly Pending[];
  /** Why the session did not open, a command was refused, or storage failed. The next command clears it. */
  readonly error: Failure | undefined;
  /** All of the state. Reading it re-renders on every change. */
  readonly state: SessionState | undefined;
}

export const LOADING: View = {
  session: undefined,
  status: "loading",
  messages: [],
  draft: "",
  pending: [],
  error: undefined,
  state: undefined,
};

/** One mounted use of a session, outside React: it opens the session, and resumes a cut-off run. */
export class SessionStore {
  #view = LOADING;
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;
  #error: Failure | undefined;
  #commands = 0;
  /** The head at which a run was last resumed, so that a resume that fails is not repeated. */
  #resumedAt: string | undefined;
  #unsubscribe: (() => void) | undefined;
  readonly #listeners = new Set<() => void>();
  readonly #transcript = new Transcript();

  constructor(
    readonly source: SessionSource,
    readonly options: SessionOptions,
  ) {}

  get view(): View {
    return this.#view;
  }

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    if (this.#session) this.#attach(this.#session);
    else this.#open().catch((error: unknown) => this.#fail(error));
    return () => {
      if (!this.#listeners.delete(listener) || this.#listeners.size > 0) return;
      this.#unsubscribe?.();
      this.#unsubscribe = undefined;
    };
  };

  /** Runs a command once the session is open. A failure rejects, and also shows in `error`. */
  run<T>(command: (session: Session) => Promise<T>): Promise<T> {
    this.#commands++;
    this.#error = undefined;
    this.#update();
    const result = this.#open()
      .then(command)
      .finally(() => this.#commands--);
    result.then(this.#update, (error: unknown) => this.#fail(error));
    return result;
  }

  #open(): Promise<Session> {
    return (this.#opening ??= this.source.createSession(this.options).then(
      (session) => {
        this.#attach((this.#session = session));
        return session;
      },
      (error: unknown) => {
        this.#opening = undefined;
        throw error;
      },
    ));
  }

  #attach(session: Session): void {
    if (this.#listeners.size > 0) this.#unsubscribe ??= session.subscribe(this.#update);
    this.#update();
  }

  #fail(error: unknown): void {
    this.#error = failureOf(error, "error");
    this.#resumedAt = this.#session?.state.head?.hash;
    this.#update();
  }

  #update = (): void => {
    const session = this.#session;
    const state = session?.state;
    const error = this.#error ?? state?.fault;
    const transcript = this.#transcript;
    this.#view = state
      ? {
          session,
          state,
          error,
          status: state.status,
          draft: state.draft,
          pending: state.pending,
          get messages() {
            return transcript.of(state);
          },
        }
      : { ...LOADING, error, status: error ? "failed" : "loading" };
    for (const listener of this.#listeners) listener();

    // This page follows a run that it did not start, and takes over if the driver has gone.
    const idle = this.#commands === 0 && this.#listeners.size > 0 && !state?.fault;
    if (idle && state?.status === "running" && state.head?.hash !== this.#resumedAt) {
      this.#resumedAt = state.head?.hash;
      void this.run((open) => open.resume());
    }
  };
}
