import { clip, isObject, type Json } from "../core/json/json.js";

/** The most characters of a value or a message that a row holds. */
export const PREVIEW_LENGTH = 400;

/** A value on one line, with an object's outer braces and quoted keys left out. */
export function preview(value: Json): string {
  const text = isObject(value)
    ? Object.entries(value)
        .map(([key, item]) => `${key}: ${JSON.stringify(item)}`)
        .join(", ")
    : JSON.stringify(value);
  return clip(text, PREVIEW_LENGTH);
}

export function duration(ms: number | undefined): string {
  if (ms === undefined) return "";
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** The time of day, or the date if that was not today. */
export function moment(at: number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleDateString();
}

export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;
