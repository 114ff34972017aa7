import { useMemo, useState, useSyncExternalStore } from "react";
import type { Session, SessionOptions, SessionSource } from "../../core/loop/session.js";
import { LOADING, SessionStore, type View } from "./session-store.js";

type Commands = Pick<Session, "send" | "approve" | "deny" | "cancel" | "resume" | "settle">;

/** A session's view, and its commands. The commands keep their identity, and wait for loading. */
export interface UseSession extends View, Commands {}

const FIELDS = Object.keys(LOADING) as (keyof View)[];

/** Binds a store to one component, and notes which fields that component reads. */
function bind(store: SessionStore) {
  const read = new Set<keyof View>();
  const commands: Commands = {
    send: (...args) => store.run((session) => session.send(...args)),
    approve: (...args) => store.run((session) => session.approve(...args)),
    deny: (...args) => store.run((session) => session.deny(...args)),
    settle: (...args) => store.run((session) => session.settle(...args)),
    cancel: (...args) => store.run((session) => session.cancel(...args)),
    resume: () => store.run((session) => session.resume()),
  };
  const expose = (view: () => View): UseSession => {
    const result = { ...commands };
    for (const field of FIELDS) {
      Object.defineProperty(result, field, {
        enumerable: true,
        get: () => (read.add(field), view()[field]),
      });
    }
    return result as UseSession;
  };
  const onServer = expose(() => LOADING);

  let shown = LOADING;
  let result = onServer;
  return {
    onServer: () => onServer,
    current: (): UseSession => {
      const { view } = store;
      if (
        view !== shown &&
        (result === onServer || [...read].some((field) => view[field] !== shown[field]))
      ) {
        // A field that is read for the first time must be current, though it caused no render.
        result = expose(() => shown);
      }
      shown = view;
      return result;
    },
  };
}

/**
 * Opens a session, or creates it, and follows it. A run that a reload cut off carries on by itself.
 * The component re-renders only when a field that it reads changes.
 *
 * The options other than `id` matter only when the session is created. With no `id`, each mounted
 * component has a new session.
 *
 * @example
 * const { messages, draft, pending, send, approve } = useSession(runner, { id: "chat-1" });
 */
export function useSession(source: SessionSource, options: SessionOptions = {}): UseSession {
  // State and not a memo, which React may drop: that would start another session.
  const [held, hold] = useState(() => new SessionStore(source, options));
  let store = held;
  if (store.source !== source || store.options.id !== options.id)
    hold((store = new SessionStore(source, options)));
  const binding = useMemo(() => bind(store), [store]);
  return useSyncExternalStore(store.subscribe, binding.current, binding.onServer);
}
