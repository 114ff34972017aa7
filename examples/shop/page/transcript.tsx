import { Fragment } from "react";
import type { Call, Pending, SessionState, Step, Turn } from "toolcallcontrol";
import { dollars } from "../agent/shop.js";

export function Transcript({ state }: { state: SessionState }) {
  return state.turns.map((turn) => (
    <Fragment key={turn.index}>
      <p className="bubble user">
        {turn.content.map((part) => (part.type === "text" ? part.text : ""))}
      </p>
      {state.steps
        .filter((step) => step.turn === turn.index)
        .map((step) => (
          <Fragment key={step.index}>
            <Reply step={step} />
            {state.calls
              .slice(step.firstCall, step.firstCall + step.proposal.calls.length)
              .map((call) => (
                <CallChip key={call.id} call={call} />
              ))}
          </Fragment>
        ))}
      <Ending end={turn.end} />
    </Fragment>
  ));
}

function Reply({ step: { proposal, decision } }: { step: Step }) {
  if (!proposal.text) return null;
  if (decision?.verdict !== "reject") return <p className="bubble assistant">{proposal.text}</p>;
  return (
    <p className="bubble withdrawn">
      <s>{proposal.text}</s> <small>✕ “Done” refused: nothing was looked up</small>
    </p>
  );
}

function CallChip({ call }: { call: Call }) {
  const { answer } = call;
  const refusal = call.status === "rejected" ? call.decisions.at(-1) : undefined;
  const [tone, mark, note] = !answer
    ? ["open", "…", call.status.replace("_", " ")]
    : answer.ok
      ? ["ok", "✓", call.approvals.length > 0 ? "approved" : ""]
      : ["bad", "✕", refusal ? `refused: ${refusal.rule ?? refusal.code}` : answer.error.code];
  return (
    <p className={`chip ${tone}`}>
      <b>{mark}</b> <code>{call.tool}</code> {note}
    </p>
  );
}

function Ending({ end }: { end: Turn["end"] }) {
  if (!end || end.status === "done") return null;
  if (end.status === "cancelled") return <p className="chip">Cancelled</p>;
  return <p className="trouble">{end.error?.message ?? `Stopped: ${end.reason}`}</p>;
}

interface ApprovalProps {
  ask: Pending;
  approve: (call: string) => void;
  deny: (call: string) => void;
}

export function ApprovalCard({ ask, approve, deny }: ApprovalProps) {
  const { orderId, amount } = ask.args as { orderId: string; amount: number };
  return (
    <div className="approval" role="group" aria-label="Approval needed">
      <h3>
        {ask.tool === "refund"
          ? `Refund ${dollars(amount)} on order ${orderId}?`
          : `Run ${ask.tool} with ${JSON.stringify(ask.args)}?`}
      </h3>
      <p>{ask.reason} You're the manager.</p>
      <button className="primary" onClick={() => approve(ask.id)}>
        Approve
      </button>
      <button className="quiet" onClick={() => deny(ask.id)}>
        Deny
      </button>
    </div>
  );
}
