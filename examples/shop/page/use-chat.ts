import { useCallback, useEffect, useState, useSyncExternalStore } from "react";
import type { LoopRunner, Session } from "toolcallcontrol";

/**
 * All of the chat's dealings with its session. `opening` is sent as the first message. Give the
 * component a `key`, so that it starts afresh when `id` changes.
 */
export function useChat(runner: LoopRunner, { id, opening }: { id: string; opening?: string }) {
  const [session, setSession] = useState<Session>();
  const [error, setError] = useState<Error>();
  // A command takes a moment to reach the log, and a second click must not slip in before it.
  const [commands, setCommands] = useState(0);

  useEffect(() => {
    let mounted = true;
    async function open() {
      const opened = await runner.createSession({ id, profile: "support" });
      if (!mounted) return;
      setSession(opened);
      if (opening) await opened.send(opening, { key: "opening" });
      // A reload may have cut a run short.
      else if (opened.state.status === "running") await opened.resume();
    }
    open().catch(setError);
    return () => void (mounted = false);
  }, [runner, id, opening]);

  const state = useSyncExternalStore(
    useCallback((listener: () => void) => session?.subscribe(listener) ?? (() => {}), [session]),
    () => session?.state,
  );

  function run(command: (session: Session) => Promise<unknown>): void {
    setError(undefined);
    if (!session) return;
    setCommands((n) => n + 1);
    void command(session)
      .catch(setError)
      .finally(() => setCommands((n) => n - 1));
  }

  return {
    state,
    running: commands > 0 || state?.status === "running",
    error,
    send: (text: string) => run((s) => s.send(text)),
    approve: (call: string) => run((s) => s.approve(call, { by: "you" })),
    deny: (call: string) => run((s) => s.deny(call, { by: "you" })),
    resume: () => run((s) => s.resume()),
    cancel: () => run((s) => s.cancel()),
  };
}
