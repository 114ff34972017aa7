import type { EventLog } from "../core/log/event-log.js";
import { Journal } from "../core/loop/journal.js";
import type { SessionState } from "../core/state/types.js";

/** A session that can be watched. */
export interface SessionView {
  readonly state: SessionState;
  subscribe(listener: () => void): () => void;
}

/** What the panel reads: a `LoopRunner`, or any `EventLog`. It never writes to either. */
export type DevtoolsSource =
  EventLog | { readonly log: EventLog; openSession(id: string): Promise<SessionView> };

export const logOf = (source: DevtoolsSource): EventLog =>
  "openSession" in source ? source.log : source;

export async function openView(source: DevtoolsSource, id: string): Promise<SessionView> {
  if ("openSession" in source) return source.openSession(id);
  const journal = new Journal(source, id);
  await journal.sync();
  return journal;
}
