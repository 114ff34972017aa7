import { useEffect, useInsertionEffect, useRef } from "react";
import type { Session } from "../../core/loop/session.js";
import type { Tool, ToolHandler } from "../../core/tools/define.js";

/**
 * Offers a handler for a tool while the component is mounted. The closure from the latest render
 * is the one that runs. Calls that are made while no handler is mounted wait for one.
 *
 * @example
 * useTool(session, readForm, () => formState);
 */
export function useTool<Args, Output>(
  session: Session | undefined,
  tool: Tool<Args, Output>,
  run: NoInfer<ToolHandler<Args, Output>>,
): void {
  const latest = useRef(run);
  useInsertionEffect(() => {
    latest.current = run;
  });
  useEffect(
    () => session?.provide(tool.implement((args, ctx) => latest.current(args, ctx))),
    [session, tool],
  );
}
