import { sha256 } from "#platform";
import { exactJson } from "../json/bounded.js";
import { canonical } from "../json/canonical.js";
import type { LocalSession } from "../loop/local-session.js";
import type { Session } from "../loop/session.js";
import { misuse } from "../model/errors.js";
import { randomId } from "../model/ids.js";
import type { Fold } from "../state/fold.js";
import type { Call } from "../state/types.js";
import type { ToolDefinition } from "../tools/define.js";

// What the adapters share whose loop is somebody else's.

/** What you can say about a tool that was declared elsewhere. The fields are those of `defineTool`. */
export type ToolOverrides = Pick<
  ToolDefinition<object, undefined>,
  "effect" | "tags" | "repeatable" | "timeoutMs" | "category" | "capabilities" | "hosts"
>;

export function localSession(session: Session, who: string): LocalSession {
  if ((session as Partial<LocalSession> | undefined)?.begin) return session as LocalSession;
  throw misuse(
    `${who} needs a session of a LoopRunner in this process: await runner.createSession().`,
  );
}

/** Names a request by its content. A caller's own ids are not unique, so they cannot be keys. */
export function likenessOf(...parts: unknown[]): string {
  const json = exactJson(parts, Infinity);
  return json.ok ? sha256(canonical(json.value)).slice(0, 32) : randomId();
}

/** A key that is new, and by which `callsLike` finds the call again from any process. */
export const newKey = (likeness: string): string => `${likeness}:${randomId()}`;

const indexes = new WeakMap<Fold, { read: number; readonly calls: Map<string, number[]> }>();

/** The calls whose keys were made from this likeness, latest first. */
export function* callsLike(fold: Fold, likeness: string): Generator<Call, void> {
  const index = indexes.get(fold) ?? { read: 0, calls: new Map<string, number[]>() };
  indexes.set(fold, index);
  while (index.read < fold.steps.items.length) {
    const { proposal, firstCall } = fold.steps.items[index.read++]!;
    if (!proposal.host || !proposal.key) continue;
    const like = proposal.key.split(":")[0]!;
    if (!index.calls.has(like)) index.calls.set(like, []);
    index.calls.get(like)!.push(firstCall);
  }
  const found = index.calls.get(likeness) ?? [];
  for (let i = found.length - 1; i >= 0; i--) yield fold.calls.items[found[i]!]!;
}

export const keyOf = (fold: Fold, call: Call): string => fold.steps.items[call.step]!.proposal.key!;
