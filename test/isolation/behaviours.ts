import { ToolCallError } from "toolcallcontrol";

class Money {
  #cents = 1250;
  toJSON() {
    return `$${this.#cents / 100}`;
  }
}

const raise = (error) => {
  throw error;
};

/** Handlers that must give the same outcome in a worker as in-process, with the expected code. */
export const behaviours = {
  values: [
    "ok",
    () => ({
      price: new Money(),
      method() {},
      list: [() => {}, Symbol("s"), NaN, 2n ** 70n, new Date(0), new Uint8Array([1, 2])],
      map: new Map([["__proto__", new Set([1])]]),
    }),
  ],
  nothing: ["ok", () => {}],
  context: [
    "ok",
    (args, ctx) => [
      [args, ctx.context, ctx.attempt, ctx.signal.aborted, Object.isFrozen(args)],
      ctx.idempotencyKey === `${ctx.sessionId}:${ctx.callId}`,
    ],
  ],
  cycle: ["invalid_output", () => ((loop) => Object.assign(loop, { loop }))({})],
  getter: [
    "invalid_output",
    () => Object.defineProperty({}, "x", { enumerable: true, get: () => raise("no") }),
  ],
  long: ["output_too_large", () => "x".repeat(5_000_000)],
  deep: ["output_too_large", () => JSON.parse("[".repeat(5000) + "]".repeat(5000))],
  refusal: ["not_found", () => raise(new ToolCallError("not_found", "There is no order 17."))],
  capability: ["capability_denied", (_, ctx) => ctx.require("payments")],
  host: ["host_not_allowed", (_, ctx) => ctx.requireUrl("https://shop.invalid/")],
  bug: ["tool_error", () => raise(new TypeError("outer", { cause: new RangeError("inner") }))],
  thrownNull: ["tool_error", () => raise(null)],
};

export const behave = (args, ctx) => behaviours[args.act][1](args, ctx);

/** The parts of a call's outcome that do not vary between runs. */
export const gist = ({ outcome: { status, output, error, noEffect, cause } }) => ({
  status,
  output,
  error,
  noEffect,
  cause,
});
