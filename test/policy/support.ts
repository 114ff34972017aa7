import type { ControlError } from "toolcallcontrol";
import { agent } from "../support/agent.js";

/** Makes each call through `session.call`, and gives "ok" or the error's code for each. */
export async function attempt(session, ...list) {
  const codes: string[] = [];
  for (const each of list) {
    const result = await session.call(...(Array.isArray(each) ? each : [each, {}]));
    codes.push(result.ok ? "ok" : result.error.code);
  }
  return codes;
}

/** As `agent`, after one message. */
export async function ran(options) {
  const made = await agent(options);
  return { ...made, result: await made.session.send("Go") };
}

export const lastDecision = (session) => session.state.calls.at(-1).decisions.at(-1);

/** A thrown error's mistakes, as "path: message". */
export function mistakes(run) {
  try {
    run();
  } catch (error) {
    return (error as ControlError).issues!.map(({ path, message }) => `${path}: ${message}`);
  }
  return [];
}
