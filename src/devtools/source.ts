import type { EventLog, SessionPage } from "../core/log/event-log.js";
import { Journal } from "../core/loop/journal.js";
import type { Session, SessionSource } from "../core/loop/session.js";
import type { LogEvent } from "../core/model/event.js";
import type { SessionState } from "../core/state/types.js";

/** What the panel shows: a `LoopRunner`, a remote source, or any `EventLog`, which is read-only. */
export type DevtoolsSource = SessionSource | EventLog;

/** A session that can be watched. */
export interface SessionView {
  readonly state: SessionState;
  subscribe(listener: () => void): () => void;
  /** The whole log, read afresh and checked. Throws `corrupt_log` if it is damaged. */
  events(): Promise<LogEvent[]>;
  /** Present when commands are possible. */
  readonly session?: Session;
}

/** Every kind of source, in one shape. */
export interface PanelSource {
  list(options?: { limit?: number; cursor?: string }): Promise<SessionPage>;
  watch(listener: () => void): () => void;
  open(id: string, signal?: AbortSignal): Promise<SessionView>;
}

export function toPanelSource(source: DevtoolsSource): PanelSource {
  if ("openSession" in source)
    return {
      list: (options) => source.listSessions(options),
      watch: (listener) => source.watchSessions(listener),
      async open(id) {
        const session = await source.openSession(id);
        return {
          get state() {
            return session.state;
          },
          subscribe: session.subscribe,
          events: session.events,
          session,
        };
      },
    };
  return {
    list: (options) => source.list(options),
    watch: (listener) => source.subscribe(() => listener()),
    async open(id) {
      const journal = new Journal(source, id);
      await journal.sync();
      return journal;
    },
  };
}

export const logOf = (source: DevtoolsSource): EventLog =>
  "openSession" in source ? (source as unknown as { log: EventLog }).log : source;
export const openView = (source: DevtoolsSource, id: string) => toPanelSource(source).open(id);
