import { useCallback, useSyncExternalStore } from "react";
import { Badge } from "./badge.js";
import { count } from "./format.js";
import { Notice, Problem } from "./notice.js";
import { useSessionView } from "./queries.js";
import { Quotas } from "./quotas.js";
import type { DevtoolsSource, SessionView } from "./source.js";
import { Timeline } from "./timeline.js";

export function SessionDetail({ source, id }: { source: DevtoolsSource; id: string }) {
  const { data, error, refetch } = useSessionView(source, id);
  if (error)
    return <Problem title="This session could not be read" error={error} retry={refetch} />;
  return data ? <Live view={data} /> : <Notice title="Reading the session…" />;
}

function Live({ view }: { view: SessionView }) {
  const subscribe = useCallback((listener: () => void) => view.subscribe(listener), [view]);
  const state = useSyncExternalStore(subscribe, () => view.state);
  return (
    <div className="detail">
      <Quotas quotas={state.quotas} known={state.policy !== undefined} />
      {state.fault && (
        <p className="fault" role="alert">
          <code>{state.fault.code}</code> {state.fault.message}
        </p>
      )}
      {state.turns.length > 0 ? (
        <Timeline state={state} />
      ) : (
        <Notice title="Nothing proposed yet">
          Send a message. Each call that the model proposes appears here, with the decision on it.
        </Notice>
      )}
      <footer className="bar summary">
        <Badge status={state.status} />
        {state.policy && <span>profile {state.policy.name}</span>}
        <span>{count(state.calls.length, "call")}</span>
        <span>{count(state.refusals, "refusal")}</span>
        <span>{count(state.head ? state.head.seq + 1 : 0, "event")}</span>
      </footer>
    </div>
  );
}
