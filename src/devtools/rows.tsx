import { memo } from "react";
import { clip } from "../core/json/json.js";
import type { Decision } from "../core/model/decision.js";
import { textOf } from "../core/model/proposal.js";
import type { Call, Step, Turn } from "../core/state/types.js";
import { Badge, toneOf } from "./badge.js";
import { duration, preview, PREVIEW_LENGTH } from "./format.js";

export const TurnRow = memo(function TurnRow({ turn }: { turn: Turn }) {
  const { end } = turn;
  const asked = turn.kind === "host" ? "Called by the host" : textOf(turn.content) || "Image";
  return (
    <tr className="turn">
      <th colSpan={3} scope="rowgroup">
        <Line lead={`Turn ${turn.index + 1}`} text={asked} />
        {end && end.status !== "done" && (
          <Why code={end.error?.code ?? end.reason} reason={end.error?.message} />
        )}
      </th>
      <td>{end && <Badge status={end.status} />}</td>
      <td className="time">{duration(end && end.at - turn.at)}</td>
    </tr>
  );
});

/** `first` marks the call that opens its step. */
export const CallRow = memo(function CallRow({ call, first }: { call: Call; first: boolean }) {
  const decision = call.decisions.at(-1);
  const asked = call.decisions.findLast(({ verdict }) => verdict === "ask");
  const approval = call.approvals.at(-1);
  const args = call.proposed.unreadable?.text ?? preview(call.args);
  return (
    <tr className={decision && toneOf(decision.verdict)}>
      <td className="step">{first && call.step + 1}</td>
      <td className="call">
        <Line lead={call.tool} text={args} />
        {asked && <Why {...asked} />}
        {approval && (
          <Why
            reason={[
              approval.approved ? "Approved" : "Denied",
              approval.by && ` by ${approval.by}`,
              approval.note && `: ${approval.note}`,
            ].join("")}
          />
        )}
        {decision?.verdict === "reject" && decision.code !== "denied" && <Why {...decision} />}
        <Warnings decision={decision} />
        {call.outcome?.error && (
          <Why code={call.outcome.error.code} reason={call.outcome.error.message} />
        )}
        {call.answer?.ok && <Line lead="→" text={preview(call.answer.output)} dim />}
      </td>
      <td>{decision && <Badge status={decision.verdict} />}</td>
      <td>
        <Badge status={call.status} />
      </td>
      <td className="time">{duration(call.outcome?.elapsedMs)}</td>
    </tr>
  );
});

/** A proposal with no calls: "done", or a reply that could not be used. */
export const StepRow = memo(function StepRow({ step }: { step: Step }) {
  const { proposal, decision } = step;
  return (
    <tr className={decision && toneOf(decision.verdict)}>
      <td className="step">{step.index + 1}</td>
      <td>
        <Line lead={nameOf(step)} text={proposal.text ?? ""} />
        {decision && decision.verdict !== "allow" && <Why {...decision} />}
        <Warnings decision={decision} />
      </td>
      <td>{decision && <Badge status={decision.verdict} />}</td>
      <td />
      <td className="time">{duration(proposal.elapsedMs)}</td>
    </tr>
  );
});

function nameOf({ proposal }: Step): string {
  if (proposal.votes?.winner === null) return "No consensus";
  if (proposal.truncated) return "Cut short";
  return proposal.text ? "“Done”" : "Empty reply";
}

function Line({ lead, text, dim }: { lead: string; text: string; dim?: boolean }) {
  const shown = clip(text, PREVIEW_LENGTH);
  return (
    <div className={dim ? "line clip dim" : "line clip"} title={shown}>
      <b>{lead}</b> <span>{shown}</span>
    </div>
  );
}

function Why({ code, rule, reason }: { code?: string; rule?: string; reason?: string }) {
  return (
    <div className="why">
      {code && <code>{rule ? `${code}: ${rule}` : code}</code>} {reason}
    </div>
  );
}

function Warnings({ decision }: { decision: Decision | undefined }) {
  return decision?.warnings?.map((warning, i) => <Why key={i} {...warning} code="warning" />);
}
