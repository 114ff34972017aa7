import type { EventLog, SessionPage } from "../../log/event-log.js";
import { notify } from "../../log/listeners.js";
import type { Session, SessionOptions, SessionSource } from "../../loop/session.js";
import { Handles } from "../../loop/handles.js";
import { systemClock } from "../../model/clock.js";
import { randomId } from "../../model/ids.js";
import type { SessionCommand } from "../protocol.js";
import { Cache } from "./cache.js";
import { Follower, type StreamSlot } from "./follower.js";
import { RemoteSession, type Link } from "./remote-session.js";
import { persistently, type Transport } from "./transport.js";

export interface ClientOptions {
  /** Keeps a copy of each session, for an instant reload. Give it a store of its own. */
  readonly cache?: EventLog;
  /** How long a command is sent again while the server cannot be reached. Default: 30 seconds. */
  readonly retryForMs?: number;
}

/** The server announces no new sessions, so a watched list is refreshed this often. */
const LIST_EVERY_MS = 2000;

/** A server's sessions, with the same face as a runner's. */
export class Client implements SessionSource {
  readonly #link: Link;
  readonly #cache: EventLog | undefined;
  readonly #sessions: Handles<RemoteSession>;
  readonly #watchers = new Set<() => void>();

  constructor(
    transport: Transport,
    slot: StreamSlot,
    { cache, retryForMs = 30_000 }: ClientOptions,
  ) {
    this.#link = { transport, follower: new Follower(transport, slot), retryForMs };
    this.#cache = cache;
    this.#sessions = new Handles((id) => new RemoteSession(id, this.#link));
  }

  /** The server decides a new session's profile and context. `profile` is only shown to `authorize`. */
  async createSession({ id = randomId(), profile }: SessionOptions = {}): Promise<Session> {
    const session = await this.#open(id, { type: "create", profile });
    for (const watcher of this.#watchers) notify(watcher, undefined);
    return session;
  }

  openSession(id: string): Promise<Session> {
    return this.#open(id, { type: "read" });
  }

  async listSessions({
    limit,
    cursor,
  }: { limit?: number; cursor?: string } = {}): Promise<SessionPage> {
    const { transport, retryForMs } = this.#link;
    return (
      await persistently(transport, () => ({ type: "list", limit, page: cursor }), retryForMs)
    ).page!;
  }

  watchSessions(listener: () => void): () => void {
    const entry = () => listener();
    const tick = () => {
      stop = systemClock.after(LIST_EVERY_MS, tick);
      notify(entry, undefined);
    };
    let stop = systemClock.after(LIST_EVERY_MS, tick);
    this.#watchers.add(entry);
    return () => (stop(), void this.#watchers.delete(entry));
  }

  async #open(id: string, command: SessionCommand): Promise<Session> {
    const session = this.#sessions.get(id);
    const { replica } = session;
    if (this.#cache && !session.cached) {
      session.cached = true;
      const cache = new Cache(this.#cache, replica);
      const loaded = await cache.load();
      replica.listeners.add(() => cache.save());
      if (loaded) {
        session.confirm(command);
        return session;
      }
    }
    await session.request(command);
    return session;
  }
}
