import { createHook } from "node:async_hooks";

/** Counts living timers that were made from now on, even those that keep no process alive. */
export function watchTimers() {
  const timers = new Set();
  let adding = true;
  const hook = createHook({
    init: (id, type) => adding && type === "Timeout" && timers.add(id),
    destroy: (id) => timers.delete(id),
  }).enable();
  return {
    count: () => timers.size,
    stopAdding: () => void (adding = false),
    close: () => void hook.disable(),
  };
}
