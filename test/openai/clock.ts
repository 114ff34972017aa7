/** Waits of up to `skip` ms pass at once and are listed in `waits`. Longer ones wait for `fire`. */
export function testClock(skip = 4000) {
  const timers = new Set();
  const waits = [];
  return {
    timers,
    waits,
    now: () => Date.UTC(2030, 0, 1),
    after(ms, run) {
      if (ms <= skip) {
        waits.push(ms);
        queueMicrotask(run);
        return () => {};
      }
      const timer = { ms, run };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    fire() {
      const due = [...timers];
      timers.clear();
      for (const { run } of due) run();
    },
  };
}
