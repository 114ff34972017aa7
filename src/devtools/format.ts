import { clip, isObject, type Json } from "../core/json/json.js";

/** The most characters of a value or a message that a row holds. */
export const PREVIEW_LENGTH = 400;

/** Spells out the marks that reorder text, with which an amount or an account could read backwards. */
export const inOrder = (text: string): string =>
  text.replace(
    /\p{Bidi_Control}/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** A value on one line, with an object's outer braces and quoted keys left out. */
export function preview(value: Json): string {
  const text = isObject(value)
    ? Object.entries(value)
        .map(([key, item]) => `${key}: ${JSON.stringify(item)}`)
        .join(", ")
    : JSON.stringify(value);
  return inOrder(clip(text, PREVIEW_LENGTH));
}

export function duration(ms: number | undefined): string {
  if (ms === undefined) return "";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** The time of day, or the date if that was not today. */
export function moment(at: number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toTimeString().slice(0, 8) : date.toLocaleDateString();
}

export const count = (n: number, noun: string): string =>
  `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
