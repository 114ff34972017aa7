import type { Fold } from "../../state/fold.js";
import type { Call } from "../../state/types.js";
import { callsLike, keyOf, likenessOf, newKey } from "../host.js";
import type { Approval } from "./transcript.js";

// The AI SDK makes an approval's id after the call is logged, and providers reuse their own ids.
// So a call's key records the last approval that the messages held for its id, which is unique.

const RESPONSE = "ai-sdk-response:";

/** The key of the `approval` event that a response becomes. */
export const responseKey = ({ id }: Approval): string => RESPONSE + likenessOf(id);

const placed = (likeness: string, after: string | undefined) =>
  `${likeness}:${likenessOf(after ?? null)}`;

/** The key of a new call. `after` is the id of the latest approval for a call with the same id. */
export const callKey = (likeness: string, after: string | undefined): string =>
  newKey(placed(likeness, after));

/**
 * The logged calls that a response could be for, latest first. It leaves out only those that are
 * known to be another's, so an old response never finds a new call alone.
 */
export function callsFor(fold: Fold, likeness: string, approval: Approval): Call[] {
  const used = fold.keys.get(responseKey(approval))?.event;
  // With no approval before it, the messages may have been cut short, and rule nothing out.
  const prefix = approval.after === undefined ? likeness : placed(likeness, approval.after);
  return [...callsLike(fold, likeness)].filter((call) =>
    used?.type === "approval"
      ? call.id === used.call
      : keyOf(fold, call).startsWith(prefix) &&
        !call.approvals.some(({ key }) => key?.startsWith(RESPONSE)),
  );
}
