import type { Call, SessionState, Step, Turn } from "../../core/state/types.js";
import { duration } from "../format.js";

/** A stretch of time. It has no end while it lasts. */
export interface Span {
  readonly kind: "model" | "waiting" | "tool";
  readonly from: number;
  readonly to: number | undefined;
}

export function modelSpans({ proposal: { at, elapsedMs } }: Step): Span[] {
  return elapsedMs === undefined ? [] : [{ kind: "model", from: at - elapsedMs, to: at }];
}

export function callSpans({ decisions, dispatch, answeredAt }: Call): Span[] {
  const spans: Span[] = [];
  const held = decisions.find(({ verdict, awaitsHandler }) => verdict === "ask" || awaitsHandler);
  if (held) spans.push({ kind: "waiting", from: held.at, to: dispatch?.at ?? answeredAt });
  if (dispatch) spans.push({ kind: "tool", from: dispatch.at, to: answeredAt });
  return spans;
}

/** How long a turn's waterfall is. Each turn has its own scale, since days may lie between two. */
export function lengthOf(turn: Turn, { steps, calls }: SessionState): number {
  if (turn.end) return turn.end.at - turn.at;
  const step = steps[turn.lastStep ?? -1];
  if (!step) return 0;
  const latest = calls
    .slice(step.firstCall, step.firstCall + step.proposal.calls.length)
    .flatMap(callSpans)
    .reduce((at, { from, to }) => Math.max(at, to ?? from), step.proposal.at);
  // Room on the right for what has not ended.
  return Math.max(1, latest - turn.at) * 1.25;
}

export function Waterfall(props: { spans: readonly Span[]; start: number; length: number }) {
  const { spans, start, length } = props;
  if (spans.length === 0 || length <= 0) return null;
  const percent = (at: number) => Math.max(0, Math.min(100, (100 * (at - start)) / length));
  const label = spans
    .map(({ kind, from, to }) => `${kind} ${to === undefined ? "now" : duration(to - from)}`)
    .join(", ");
  return (
    <div className="spans" role="img" aria-label={label} title={label}>
      {spans.map(({ kind, from, to }) => (
        <i
          key={kind}
          className={`span ${kind}${to === undefined ? " open" : ""}`}
          style={{
            left: `${percent(from)}%`,
            width: `${percent(to ?? Infinity) - percent(from)}%`,
          }}
        />
      ))}
    </div>
  );
}

export function Legend() {
  return (
    <>
      <span className="unseen">Waterfall of </span>
      {["model", "tool", "waiting"].map((kind) => (
        <span key={kind} className="key" title={kind}>
          <i className={`span ${kind}`} /> <span>{kind}</span>{" "}
        </span>
      ))}
    </>
  );
}
