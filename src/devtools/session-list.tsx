import type { EventLog, SessionEntry } from "../core/log/event-log.js";
import { moment } from "./format.js";
import { useSessionTitle } from "./queries.js";

interface Props {
  log: EventLog;
  sessions: readonly SessionEntry[];
  selected: string;
  onSelect: (id: string) => void;
  onMore: (() => void) | undefined;
}

export function SessionList({ log, sessions, selected, onSelect, onMore }: Props) {
  return (
    <nav className="sessions" aria-label="Sessions">
      <h2>Sessions</h2>
      <ul>
        {sessions.map(({ id, updatedAt }) => (
          <li key={id}>
            <button aria-current={id === selected} onClick={() => onSelect(id)}>
              <Title log={log} id={id} />
              <code className="dim clip">{id}</code>
              <time className="dim">{moment(updatedAt)}</time>
            </button>
          </li>
        ))}
      </ul>
      {onMore && <button onClick={onMore}>Show older sessions</button>}
    </nav>
  );
}

function Title({ log, id }: { log: EventLog; id: string }) {
  const { data, status } = useSessionTitle(log, id);
  const standIn = { pending: "…", error: "Unreadable", success: "No messages yet" }[status];
  return <span className="title clip">{data || standIn}</span>;
}
