import { defineTool, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { MockProposer } from "toolcallcontrol/testing";
import { z } from "zod";

/** A tool with as little said about it as a test needs. It records what it is called with. */
export function tool(id, options = {}) {
  const { run = () => "ok", ...rest } = options;
  const runs = [];
  const defined = defineTool({
    id,
    description: `The ${id} tool`,
    venue: "server",
    input: z.looseObject({}),
    ...rest,
    run: run === null ? undefined : (args, ctx) => (runs.push(args), run(args, ctx)),
  });
  return { ...defined, runs };
}

/** A proposal: `calls(["a", { x: 1 }], "b")`. */
export const calls = (...list) => ({
  calls: list.map((each) =>
    Array.isArray(each) ? { tool: each[0], args: each[1] } : { tool: each },
  ),
});

/** A runner with a scripted model and one profile, "test", that allows every tool by default. */
export function runnerFor({
  tools = [],
  profile = {},
  script = [],
  session: _session,
  ...options
}) {
  const registry = new ToolRegistry({ tools, profiles: { test: { tools: ["*"], ...profile } } });
  const proposer = new MockProposer(script);
  return { registry, proposer, runner: new LoopRunner({ registry, proposer, ...options }) };
}

/** As `runnerFor`, with a session made from the `session` option. */
export async function agent(options) {
  const made = runnerFor(options);
  return { ...made, session: await made.runner.createSession(options.session) };
}

/** "ok", or the error's code, for each call. */
export const codes = (session) =>
  session.state.calls.map(({ answer, status }) =>
    !answer ? status : answer.ok ? "ok" : answer.error.code,
  );

export const types = async (session) => (await session.events()).map((event) => event.type);

/** What the model was last told. */
export const lastTold = (session) =>
  session.state.messages.findLast(({ role }) => role === "tool" || role === "notice").content;

export function deferred() {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
}

export const never = () => new Promise(() => {});

/** Resolves once the session's state passes the test. */
export function until(session, test) {
  return new Promise((resolve) => {
    const check = () => test(session.state) && (stop(), resolve(session.state));
    const stop = session.subscribe(check);
    check();
  });
}
