import { QueryClientProvider } from "@tanstack/react-query";
import { useState, type ReactElement } from "react";
import { Notice, Problem } from "./notice.js";
import { createQueryClient, useSessionList } from "./queries.js";
import { SessionDetail } from "./session-detail.js";
import { SessionList } from "./session-list.js";
import { Shadow } from "./shadow.js";
import { logOf, type DevtoolsSource } from "./source.js";

export interface DevtoolsPanelProps {
  /** A runner or a log. Keep it the same between renders: a new one starts the panel afresh. */
  readonly source: DevtoolsSource;
  /** For the outer element, which otherwise fills its parent. */
  readonly className?: string;
}

/**
 * Shows a log's sessions, what the model proposed, what policy decided and why, as it happens.
 * It needs no provider and no stylesheet.
 *
 * @example
 * <div style={{ height: 400 }}>
 *   <DevtoolsPanel source={runner} />
 * </div>
 */
export function DevtoolsPanel({ source, className }: DevtoolsPanelProps): ReactElement {
  // Nothing that was cached or selected for one source may show under another.
  const [shown, setShown] = useState({ source, key: 0 });
  if (shown.source !== source) setShown({ source, key: shown.key + 1 });
  return (
    <Shadow className={className}>
      <Scope key={shown.key} source={shown.source} />
    </Shadow>
  );
}

function Scope({ source }: { source: DevtoolsSource }) {
  const [client] = useState(createQueryClient);
  return (
    <QueryClientProvider client={client}>
      <Panel source={source} />
    </QueryClientProvider>
  );
}

function Panel({ source }: { source: DevtoolsSource }) {
  const log = logOf(source);
  const list = useSessionList(log);
  const [picked, setPicked] = useState<string>();
  const sessions = list.data ?? [];
  const selected = picked ?? sessions[0]?.id;

  return (
    <section className="panel" aria-label="toolcallcontrol devtools">
      <header className="bar">
        <svg viewBox="0 0 16 16" aria-hidden="true" className="logo">
          <path d="M5 2.5H2.5v11H5M11 2.5h2.5v11H11M5.5 8.2l1.8 1.8 3.2-4" />
        </svg>
        <strong>toolcallcontrol</strong>
        <label className="follow">
          <input
            type="checkbox"
            checked={picked === undefined}
            disabled={selected === undefined}
            onChange={(event) => setPicked(event.target.checked ? undefined : selected)}
          />
          Follow latest session
        </label>
      </header>
      {list.error ? (
        <Problem title="The log could not be listed" error={list.error} retry={list.refetch} />
      ) : list.isPending ? (
        <Notice title="Reading the log…" />
      ) : selected === undefined ? (
        <Notice title="No sessions yet">They appear here as soon as they are created.</Notice>
      ) : (
        <div className="body">
          <SessionList
            log={log}
            sessions={sessions}
            selected={selected}
            onSelect={setPicked}
            onMore={list.hasNextPage ? () => void list.fetchNextPage() : undefined}
          />
          <SessionDetail key={selected} source={source} id={selected} />
        </div>
      )}
    </section>
  );
}
