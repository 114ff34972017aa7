import { QueryClient, useInfiniteQuery, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { clip } from "../core/json/json.js";
import type { EventLog } from "../core/log/event-log.js";
import type { LogEvent } from "../core/model/event.js";
import { textOf } from "../core/model/proposal.js";
import { openView, type DevtoolsSource, type SessionView } from "./source.js";

const PAGE_SIZE = 50;
/** A burst of appends costs one listing in this time. */
const REFRESH_MS = 150;
/** A session opens with `session`, perhaps `policy`, and then a message or the host's call. */
const OPENING_EVENTS = 3;

/** A log is often local, so being offline must not pause a read. */
export const createQueryClient = (): QueryClient =>
  new QueryClient({
    defaultOptions: { queries: { networkMode: "always", retry: false, staleTime: Infinity } },
  });

/** The log's sessions, latest first, kept current. */
export function useSessionList(log: EventLog) {
  const client = useQueryClient();
  useEffect(() => {
    let stale = false;
    let refreshing = false;
    // One listing at a time: restarting on every append would starve a slow store's list.
    async function refresh() {
      refreshing = true;
      while (stale) {
        await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
        stale = false;
        await client.invalidateQueries({ queryKey: ["sessions"] });
        await client.invalidateQueries({
          queryKey: ["title"],
          predicate: (query) => !query.state.data,
        });
      }
      refreshing = false;
    }
    return log.subscribe(() => {
      stale = true;
      if (!refreshing) void refresh();
    });
  }, [client, log]);

  return useInfiniteQuery({
    queryKey: ["sessions"],
    queryFn: ({ pageParam }) => log.list({ limit: PAGE_SIZE, cursor: pageParam }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.cursor,
    select: ({ pages }) => pages.flatMap((page) => page.sessions),
  });
}

/** What a session was first asked, read without folding it. Empty until it is asked something. */
export function useSessionTitle(log: EventLog, id: string) {
  return useQuery({
    queryKey: ["title", id],
    async queryFn() {
      for (const line of await log.read(id, { to: OPENING_EVENTS })) {
        const event = JSON.parse(line) as LogEvent;
        if (event.type === "message") return clip(textOf(event.content), 200) || "Image";
        if (event.type === "proposal") return event.calls[0]?.tool ?? "";
      }
      return "";
    },
  });
}

/** Opens a session for as long as it is shown. */
export function useSessionView(source: DevtoolsSource, id: string) {
  return useQuery<SessionView>({
    queryKey: ["view", id],
    queryFn: () => openView(source, id),
    structuralSharing: false,
    gcTime: 0,
  });
}
