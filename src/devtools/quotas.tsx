import type { Quota } from "../core/state/types.js";
import { Badge } from "./badge.js";

/** How far the session is from being allowed to finish. `known` is false before any policy. */
export function Quotas({ quotas, known }: { quotas: readonly Quota[]; known: boolean }) {
  return (
    <section className="quotas" aria-label="Trace quotas">
      <h2>Trace quotas</h2>
      {quotas.length === 0 && (
        <span className="dim">{known ? "None in this profile" : "Set by the first turn"}</span>
      )}
      {quotas.map(({ tag, have, need }) => (
        <div className="quota" key={tag}>
          <code>{tag}</code>
          <span className="meter" aria-hidden="true">
            <i style={{ width: have >= need ? "100%" : `${(100 * have) / need}%` }} />
          </span>
          <span>
            have {have}, need {need}
          </span>
          <Badge status={have >= need ? "met" : "unmet"} />
        </div>
      ))}
    </section>
  );
}
