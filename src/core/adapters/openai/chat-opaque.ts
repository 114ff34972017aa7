import { isList, isObject, own, put, type Json, type JsonObject } from "../../json/json.js";
import type { ReplyBudget } from "../shared/reply-budget.js";

/** The fields of a message or a call that its provider wants back. */
export type Opaque = Record<string, Json>;

type Join = (kept: Json | undefined, piece: Json) => Json;

const joinText: Join = (kept, piece) =>
  typeof kept === "string" && typeof piece === "string" ? kept + piece : piece;

const joinObjects: Join = (kept, piece) => {
  if (!isObject(kept) || !isObject(piece)) return piece;
  for (const [key, value] of Object.entries(piece)) {
    put(kept as Opaque, key, joinObjects(own(kept, key), value));
  }
  return kept;
};

/** A block of reasoning is streamed as many entries, and its signature covers all their text. */
const joinDetails: Join = (kept, piece) => {
  if (!isList(kept) || !isList(piece)) return piece;
  const details = kept as Json[];
  for (const next of piece) {
    const last = details.at(-1);
    if (!isObject(last) || !isObject(next) || !continues(last, next)) {
      details.push(next);
      continue;
    }
    for (const [key, value] of Object.entries(next)) {
      const before = own(last, key);
      const isText = key === "text" || key === "summary";
      put(last as Opaque, key, isText && value ? joinText(before, value) : before || value);
    }
  }
  return details;
};

const continues = (last: JsonObject, next: JsonObject) =>
  (last.type === "reasoning.text" || last.type === "reasoning.summary") &&
  last.type === next.type &&
  last.index === next.index &&
  !last.signature;

/** A list, because endpoints refuse some fields of their own replies when they get them back. */
const FIELDS: readonly (readonly [string, Join])[] = [
  ["reasoning_content", joinText],
  ["reasoning", joinText],
  ["reasoning_details", joinDetails],
  ["extra_content", joinObjects],
  ["thought_signature", (kept, piece) => piece || (kept ?? piece)],
];

/** Adds a frame's opaque fields to `kept`. An empty string is kept: some providers demand it. */
export function keepOpaque(kept: Opaque, from: JsonObject, budget: ReplyBudget): void {
  for (const [field, join] of FIELDS) {
    const piece = from[field];
    if (piece != null) kept[field] = join(kept[field], budget.keep(piece));
  }
}
