/** A value that survives `JSON.stringify` and `JSON.parse` unchanged. */
export type Json = null | boolean | number | string | readonly Json[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  readonly [key: string]: Json;
}

export function isObject(value: Json | undefined): value is JsonObject;
export function isObject(value: unknown): value is Record<string, unknown>;
export function isObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value if it is an object, or else an empty one, so that its fields can be read either way. */
export function objectOf(value: Json | undefined): JsonObject;
export function objectOf(value: unknown): Record<string, unknown>;
export function objectOf(value: unknown): object {
  return isObject(value) ? value : {};
}

export const isList: (value: unknown) => value is readonly Json[] = Array.isArray;

/** A property of the object itself, so that "constructor" and the like are ordinary keys. */
export function own<T>(
  record: Readonly<Record<string, T>> | undefined,
  key: string,
): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Sets an own property. Plain assignment to "__proto__" would hide the value from the log. */
export function put<T>(record: Record<string, T>, key: string, value: T): void {
  if (key !== "__proto__") record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true });
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

function descend(stack: unknown[], member: unknown): void {
  if (typeof member === "object" && member !== null) stack.push(member);
}

/** Freezes a parsed value in place, all the way down. */
export function deepFreeze<T>(value: T): T {
  // A stack and not recursion, since a hand-made line may be nested without bound.
  for (const stack: unknown[] = [value]; stack.length > 0;) {
    const next = Object.freeze(stack.pop()) as Record<string, unknown>;
    if (Array.isArray(next)) for (const member of next) descend(stack, member);
    else for (const key in next) descend(stack, next[key]);
  }
  return value;
}

/** At most `length` characters of well-formed text, with an ellipsis where it was cut. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text.toWellFormed();
  // Joined from an array, because in V8 a slice would keep the whole original alive.
  return [text.slice(0, length - 1), "…"].join("").toWellFormed();
}
