import type { EventLog, SessionEntry, SessionPage } from "./event-log.js";
import { newestFirst, readPageOptions, toPage } from "./page.js";

/** Every session of a store, most recently updated first. */
export async function* allSessions(log: EventLog, owner?: string): AsyncGenerator<SessionEntry> {
  let cursor: string | undefined;
  do {
    const page = await log.list({ limit: 1000, cursor, owner });
    yield* page.sessions;
    cursor = page.cursor;
  } while (cursor !== undefined);
}

/** A page of one owner's sessions. Each is checked against its log, whatever the store claims. */
export async function listOwned(
  log: EventLog,
  owner: string,
  options: { limit?: number; cursor?: string },
): Promise<SessionPage> {
  const { limit, after } = readPageOptions(options);
  const mark = `"owner":${JSON.stringify(owner)}`;
  const owned: SessionEntry[] = [];
  for await (const entry of allSessions(log, owner)) {
    // Stores order ties as they like, so a tie at the end of the page is read to its end.
    if (owned.length > limit && entry.updatedAt < owned[limit]!.updatedAt) break;
    if (after && newestFirst(after, entry) >= 0) continue;
    const [first] = await log.read(entry.id, { to: 1 });
    if (!first?.includes(mark) || (JSON.parse(first) as { owner?: string }).owner !== owner)
      continue;
    owned.push(entry);
  }
  return toPage(owned.sort(newestFirst), limit);
}
