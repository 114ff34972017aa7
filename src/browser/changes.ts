import type { LogChange } from "../core/log/event-log.js";
import { Listeners } from "../core/log/listeners.js";

/** A burst of changes shares one channel. Kept open, it would cost the page its back/forward cache. */
const LINGER_MS = 100;

/** Tells a store's subscribers of its changes, and the stores of the same name in every tab. */
export class Changes {
  readonly #listeners = new Listeners();
  /** One for both directions, since a channel is spared its own messages. */
  #channel: BroadcastChannel | undefined;
  #lingering = false;

  constructor(readonly name: string) {}

  subscribe(listener: (change: LogChange) => void, session: string | undefined): () => void {
    const remove = this.#listeners.add(listener, session);
    this.#open();
    return () => {
      remove();
      this.#closeIfIdle();
    };
  }

  announce(change: LogChange): void {
    if (!this.#channel) {
      this.#lingering = true;
      setTimeout(() => {
        this.#lingering = false;
        this.#closeIfIdle();
      }, LINGER_MS);
    }
    this.#open().postMessage(change);
    this.#listeners.emit(change);
  }

  #open(): BroadcastChannel {
    if (!this.#channel) {
      this.#channel = new BroadcastChannel(`toolcallcontrol/${this.name}`);
      this.#channel.onmessage = ({ data }: MessageEvent<LogChange>) => this.#listeners.emit(data);
    }
    return this.#channel;
  }

  #closeIfIdle(): void {
    if (this.#lingering || !this.#listeners.empty) return;
    this.#channel?.close();
    this.#channel = undefined;
  }
}
