import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agent, calls, codes, lastTold, tool } from "../support/agent.js";

async function resultOf(run, options = {}, profile = {}) {
  const { session } = await agent({
    tools: [tool("t", { run, ...options })],
    profile,
    script: [calls("t"), "Done."],
  });
  await session.send("go");
  const [{ answer }] = session.state.calls;
  // What is in memory is exactly what a resumed run would read.
  const logged = (await session.events()).find(({ type }) => type === "outcome");
  expect(logged.output).toStrictEqual(answer.output);
  return answer;
}

describe("a result is cleaned into JSON", () => {
  test.each([
    ["a Date", { at: new Date(0) }, { at: "1970-01-01T00:00:00.000Z" }],
    ["an invalid Date", [new Date(NaN)], [null]],
    [
      "typed arrays",
      [new Float32Array([1.5]), Buffer.from([1, 2]), new BigInt64Array([3n])],
      [[1.5], [1, 2], ["3"]],
    ],
    ["a Set", new Set([1, "a"]), [1, "a"]],
    ["a Map with text keys", new Map([["a", 1]]), { a: 1 }],
    [
      "a Map with other keys",
      new Map([
        [1, "a"],
        ["1", "b"],
      ]),
      [
        [1, "a"],
        ["1", "b"],
      ],
    ],
    ["a BigInt", 9007199254740993n, "9007199254740993"],
    ["numbers that JSON lacks", [NaN, Infinity, -Infinity, -0], [null, null, null, 0]],
    ["undefined", undefined, null],
    ["undefined inside", { a: undefined, b: [undefined], f() {} }, { b: [null] }],
    ["a lone surrogate", { "\ud800": "a\udc00" }, { "\ufffd": "a\ufffd" }],
    [
      "an instance",
      new (class Point {
        x = 1;
      })(),
      { x: 1 },
    ],
    ["a shared object", ((o) => [o, o])({ a: 1 }), [{ a: 1 }, { a: 1 }]],
    ["a __proto__ key", JSON.parse('{"__proto__":{"a":1}}'), JSON.parse('{"__proto__":{"a":1}}')],
  ])("%s", async (_, value, output) => {
    expect(await resultOf(() => value)).toStrictEqual({ ok: true, output });
  });
});

describe("a result is refused", () => {
  const cycle = {};
  cycle.a = { back: cycle };
  const deep = Array.from({ length: 100_000 }).reduce((inner) => [inner], []);

  test.each([
    ["that is a generator", (async function* () {})(), "invalid_output", "unread AsyncGenerator"],
    ["with a promise in it", { a: Promise.resolve() }, "invalid_output", "unread Promise at a"],
    ["that is a Response", new Response(), "invalid_output", "unread Response"],
    ["with a cycle", cycle, "invalid_output", "cycle at a.back"],
    [
      "with a getter that throws",
      {
        get x() {
          throw new Error("secret");
        },
      },
      "invalid_output",
      "threw an exception",
    ],
    [
      "with 50 MB of text",
      "x".repeat(50_000_000),
      "output_too_large",
      'The tool ran, but its result is larger than 262144 bytes. It began: "xxx',
    ],
    ["with 50 MB of bytes", new Uint8Array(50_000_000), "output_too_large", "It began: [0,0,0"],
    ["when it is nested too deeply", deep, "output_too_large", "64 levels"],
  ])("%s", async (_, value, code, words) => {
    const { error } = await resultOf(() => value);
    expect(error).toEqual({ code, message: expect.stringContaining(words) });
    expect(error.message.length).toBeLessThan(500);
  });

  test("by its size in UTF-8 bytes, to the byte", async () => {
    expect((await resultOf(() => "€€€", {}, { maxOutputBytes: 11 })).ok).toBe(true);
    expect((await resultOf(() => "€€€", {}, { maxOutputBytes: 10 })).error.code).toBe(
      "output_too_large",
    );
  });

  test("if it does not match the output schema", async () => {
    const output = z.object({ n: z.number() });
    expect(await resultOf(() => ({ n: 1, internal: true }), { output })).toEqual({
      ok: true,
      output: { n: 1 },
    });
    expect((await resultOf(() => ({ n: "1" }), { output })).error).toMatchObject({
      code: "invalid_output",
      message: expect.stringContaining("n: "),
    });
  });
});

describe("arguments", () => {
  test.each([
    ["broken JSON", '{"a":', "invalid_input", "not valid JSON"],
    [
      "an integer that would be rounded",
      '{"id":9007199254740993}',
      "invalid_input",
      "Send it as a string",
    ],
    ["a rounded integer in an object", { id: 2 ** 53 }, "invalid_input", "Send it as a string"],
    ["a number that overflows", '{"n":1e999}', "invalid_input", "Infinity"],
    ["a value that is not JSON", { at: new Date() }, "invalid_input", "Date"],
    ["a list", "[1]", "invalid_input", "expected object"],
    ["50 MB", `{"a":"${"x".repeat(50_000_000)}"}`, "input_too_large", "262144 bytes"],
    [
      "deep nesting",
      `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`,
      "input_too_large",
      "64 levels",
    ],
  ])("with %s never reach the tool", async (_, args, code, words) => {
    const t = tool("t");
    const { session } = await agent({ tools: [t], script: [calls(["t", args]), "Oh."] });
    expect((await session.send("go")).status).toBe("done");
    expect([codes(session), t.runs]).toEqual([[code], []]);
    expect(lastTold(session)).toContain(words);
    expect(JSON.stringify(await session.events()).length).toBeLessThan(6000);
  });

  test.each([
    ["", {}],
    [
      '{"id":"9007199254740993","big":6.02e23,"pi":3.14159265358979323846}',
      { id: "9007199254740993", big: 6.02e23, pi: Math.PI },
    ],
  ])("given as %j run as %j, frozen", async (text, args) => {
    const t = tool("t");
    const { session } = await agent({ tools: [t], script: [calls(["t", text]), "Done."] });
    await session.send("go");
    expect(t.runs).toEqual([args]);
    expect(Object.isFrozen(t.runs[0])).toBe(true);
  });
});
