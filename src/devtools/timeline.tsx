import type { ReactElement } from "react";
import type { SessionState } from "../core/state/types.js";
import { CallRow, StepRow, TurnRow } from "./rows.js";

export function Timeline({ state }: { state: SessionState }) {
  const rows = state.turns.map((): ReactElement[] => []);
  for (const step of state.steps) {
    const ofTurn = rows[step.turn]!;
    const { length } = step.proposal.calls;
    if (length === 0) ofTurn.push(<StepRow key={step.index} step={step} />);
    for (const call of state.calls.slice(step.firstCall, step.firstCall + length)) {
      ofTurn.push(
        <CallRow key={`call ${call.id}`} call={call} first={call.index === step.firstCall} />,
      );
    }
  }

  return (
    <div className="timeline" tabIndex={0}>
      <table aria-label="Timeline">
        <thead>
          <tr>
            <th className="step">Step</th>
            <th>Proposal</th>
            <th className="verdict">Decision</th>
            <th className="outcome">Outcome</th>
            <th className="time">Time</th>
          </tr>
        </thead>
        {state.turns.map((turn) => (
          <tbody key={turn.index}>
            <TurnRow turn={turn} />
            {rows[turn.index]}
          </tbody>
        ))}
      </table>
    </div>
  );
}
