import { Validator } from "@cfworker/json-schema";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { agent, calls, codes, runnerFor, tool } from "../support/agent.js";

async function parse(input, args) {
  const { session } = await agent({ tools: [tool("t", { input, run: (given) => given })] });
  const result = await session.call("t", args);
  return result.ok ? result.output : `${result.error.code}: ${result.error.message}`;
}

const point = z.object({ x: z.number() });
const shape = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("circle"), radius: z.number() }),
  z.object({ kind: z.literal("square"), side: z.number() }),
]);
const tree = {
  $schema: "http://json-schema.org/draft-07/schema#",
  type: "object",
  properties: { root: { $ref: "#/definitions/T" } },
  definitions: {
    T: {
      type: "object",
      properties: {
        n: { type: "number" },
        kids: { type: "array", items: { $ref: "#/definitions/T" } },
      },
    },
  },
};

describe("an undeclared key is refused", () => {
  test.each([
    ["at the root", point, { x: 1, X2: 2 }, 'X2: is not a declared key. Did you mean "x"?'],
    ["with no parameters", z.object({}), { a: 1 }, "a: is not"],
    [
      "in a list",
      z.object({ all: z.array(point) }),
      { all: [{ x: 1 }, { x: 1, y: 2 }] },
      "all.1.y: is not",
    ],
    [
      "in a tuple",
      z.object({ pair: z.tuple([z.string(), point]) }),
      { pair: ["a", { x: 1, y: 2 }] },
      "pair.1.y: is not",
    ],
    [
      "in a record's value",
      z.object({ by: z.record(z.string(), point) }),
      { by: { a: { x: 1, y: 2 } } },
      "by.a.y: is not",
    ],
    ["in a nullable", z.object({ p: point.nullable() }), { p: { x: 1, y: 2 } }, "p.y: is not"],
    [
      "from another branch of a union",
      z.object({ shape }),
      { shape: { kind: "circle", radius: 1, side: 2 } },
      "shape.side: is not",
    ],
    [
      "in an intersection",
      z.intersection(point.describe("p"), z.object({ y: z.number() })),
      { x: 1, y: 2, z: 3 },
      "z: is not",
    ],
    [
      "behind a recursive $ref",
      tree,
      { root: { kids: [{ kids: [{ m: 1 }] }] } },
      "root.kids.0.kids.0.m: is not",
    ],
    ["named __proto__", point, '{"x":1,"__proto__":{}}', "__proto__: is not"],
    ["named constructor", point, { x: 1, constructor: 1 }, "constructor: is not"],
  ])("%s", async (_, input, args, words) => {
    expect(await parse(input, args)).toMatch(/^invalid_input/);
    expect(await parse(input, args)).toContain(words);
  });
});

describe("more keys pass", () => {
  test.each([
    ["a loose object", z.looseObject({ x: z.number() })],
    ["a free-form object", { type: "object" }],
    [
      "additionalProperties",
      { type: "object", properties: {}, additionalProperties: { type: "number" } },
    ],
    ["patternProperties", { type: "object", properties: {}, patternProperties: { "^[xy]$": {} } }],
    [
      "both sides of a described intersection",
      z.intersection(point.describe("p"), z.object({ y: z.number() })),
    ],
  ])("%s", async (_, input) => {
    expect(await parse(input, { x: 1, y: 2 })).toEqual({ x: 1, y: 2 });
  });
});

test.each([
  ["zod", z.object({ rows: z.array(z.number()) })],
  ["JSON Schema", { type: "object", properties: { rows: { type: "array" } } }],
])("double encoding names the field and its type, with %s", async (_, input) => {
  expect(await parse(input, { rows: "[1]" })).toMatch(/^invalid_input.*rows: .*array/);
});

describe("defaults", () => {
  test("are not required of the model, and are applied once, before approval", async () => {
    let drawn = 0;
    const t = tool("t", {
      input: z.object({
        n: z.number().default(() => ++drawn),
        s: z.string().transform((s) => `${s}!`),
      }),
    });
    expect(t.manifest.inputSchema.required).toEqual(["s"]);
    const profile = { rules: [{ id: "ask", tools: ["t"], otherwise: "ask" }] };
    const first = await agent({ tools: [t], profile, script: [calls(["t", { s: "a" }])] });
    const [ask] = (await first.session.send("go")).pending;

    const { runner } = runnerFor({ tools: [t], profile, log: first.runner.log, script: ["Done."] });
    await (await runner.openSession(first.session.id)).approve(ask.id);
    expect(ask.args.s).toBe("a!");
    expect(t.runs).toEqual([ask.args]);
    expect(Object.isFrozen(t.runs[0])).toBe(true);
  });

  test("of a JSON Schema apply at any depth, unless they break the schema", async () => {
    const inner = {
      type: "object",
      properties: {
        unit: { type: "string", default: "cm" },
        note: { type: "string", default: null },
      },
    };
    expect(await parse({ type: "object", properties: { size: inner } }, { size: {} })).toEqual({
      size: { unit: "cm" },
    });
  });
});

describe("the live schema decides", () => {
  const trimmed = z.object({ s: z.string().trim().min(1) });

  test("with transforms and refinements that JSON Schema cannot show", async () => {
    expect(await parse(trimmed, { s: " " })).toMatch(/^invalid_input/);
    const slow = z.object({ s: z.string().refine(async (s) => s === "yes", "Say yes") });
    expect(await parse(slow, { s: "no" })).toContain("s: Say yes.");
    expect(
      await parse(z.object({ s: z.string().transform((s) => new Date(s)) }), { s: "2020" }),
    ).toContain("not JSON");
  });

  test("and a changed definition voids a pending approval", async () => {
    const profile = { rules: [{ id: "ask", tools: ["t"], otherwise: "ask" }] };
    const first = await agent({
      tools: [tool("t", { input: trimmed })],
      profile,
      script: [calls(["t", { s: "a" }])],
    });
    const [ask] = (await first.session.send("go")).pending;

    const changed = tool("t", { input: z.object({ s: z.string() }) });
    const { runner } = runnerFor({
      tools: [changed],
      profile,
      log: first.runner.log,
      script: ["Oh."],
    });
    const session = await runner.openSession(first.session.id);
    await session.approve(ask.id);
    expect([codes(session), changed.runs]).toEqual([["tool_changed"], []]);
  });
});

describe("a root that is not a plain object", () => {
  test("is wrapped under one property for the model, and unwrapped for the tool", async () => {
    const circle = { kind: "circle", radius: 1 };
    expect(tool("t", { input: shape }).manifest.inputSchema).toMatchObject({
      type: "object",
      required: ["input"],
    });
    expect(await parse(shape, { input: circle })).toEqual(circle);
    expect(await parse(shape, circle)).toEqual(circle);
  });

  test("keeps its references working", () => {
    const nested = {
      anyOf: [{ $ref: "#/definitions/N" }, { type: "array", items: { $ref: "#" } }],
      definitions: { N: { type: "number" } },
    };
    const shown = new Validator(structuredClone(tool("t", { input: nested }).manifest.inputSchema));
    expect(shown.validate({ input: [1, [2]] }).valid).toBe(true);
    expect(shown.validate({ input: [1, ["2"]] }).valid).toBe(false);
  });

  test("is spelled out when it is an object behind a $ref", async () => {
    const named = point.meta({ id: "Point" });
    expect(tool("t", { input: named }).manifest.inputSchema).toMatchObject({
      type: "object",
      required: ["x"],
    });
    expect(await parse(named, { x: 1 })).toEqual({ x: 1 });
  });
});

describe("at registration", () => {
  test.each([
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
  ])("%s is accepted", async ($schema) => {
    expect(await parse(Object.freeze({ $schema, type: "object" }), {})).toEqual({});
  });

  test("zod/mini is accepted through its JSON Schema", async () => {
    expect(await parse(mini.toJSONSchema(mini.object({ x: mini.number() })), { x: 1 })).toEqual({
      x: 1,
    });
  });

  test.each([
    [{ input: { $schema: "http://json-schema.org/draft-04/schema#" } }, "use draft-07 or 2020-12"],
    [
      { input: { properties: { a: { $ref: "#/definitions/Gone" } } } },
      "does not point into the schema",
    ],
    [
      { input: { properties: { a: { $ref: "https://schemas.example/a.json" } } } },
      "nothing is fetched",
    ],
    [{ input: { properties: { a: { $dynamicRef: "#a" } } } }, "$dynamicRef"],
    [{ input: { properties: { a: { type: "float" } } } }, '"float" is not a JSON Schema type'],
    [{ input: { a: z.string() } }, "input schema cannot be used"],
    [{ input: z.object({ at: z.date() }) }, "Date"],
    [{ input: mini.object({}) }, "z.toJSONSchema"],
    [{ efect: "read" }, 'Did you mean "effect"?'],
    [{ venue: "browser" }, 'venue: must be "server" or "client"'],
    [{ timeoutMs: 2 ** 31 }, "timeoutMs: must be"],
  ])("mistake %# is reported", (options, words) => {
    expect(() => tool("t", options)).toThrow(
      expect.objectContaining({ code: "invalid_tool", message: expect.stringContaining(words) }),
    );
  });
});
