import { OpenAIProposer } from "toolcallcontrol/openai";
import { expect, test } from "vitest";
import { z } from "zod";
import { calls, chatServer, toolCall } from "../support/chat-server.js";

/** The endpoint checks each schema that is marked strict against the provider's rules. */
async function exchange(input, args) {
  const { client, requests } = await chatServer([calls(toolCall("t", args))]);
  const proposal = await new OpenAIProposer({ client, model: "m", strict: true }).propose({
    messages: [{ role: "user", content: [{ type: "text", text: "Go" }] }],
    tools: [{ name: "t", description: "", inputSchema: z.toJSONSchema(input, { io: "input" }) }],
    signal: new AbortController().signal,
    onDelta() {},
  });
  return { strict: requests[0].tools[0].function.strict, args: proposal.calls[0].args };
}

const note = z.string().optional();
const tree = z.object({ note, children: z.array(z.lazy(() => tree)) });
const union = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("a"), note }),
  z.object({ kind: z.literal("b"), note: z.string().nullable() }),
]);

test.each([
  ["a default", z.object({ n: z.number().default(1) }), '{ "n" : null }', "{}"],
  [
    "a required null",
    z.object({ a: z.string().nullable(), note }),
    '{"a":null,"note":null}',
    '{"a":null}',
  ],
  ["an undeclared key", z.object({ note }), '{"x":null,"note":null}', '{"x":null}'],
  [
    "a definition",
    z.object({ tree: tree.describe("A tree") }),
    '{"tree":{"note":null,"children":[{"note":null,"children":[]}]}}',
    '{"tree":{"children":[{"children":[]}]}}',
  ],
  [
    "a union",
    z.object({ list: z.array(union) }),
    '{"list":[{"kind":"a","note":null},{"kind":"b","note":null}]}',
    '{"list":[{"kind":"a"},{"kind":"b","note":null}]}',
  ],
  [
    "exact numbers and strings",
    z.object({ n: z.number(), s: z.string(), note }),
    String.raw`{"n":-9007199254740993,"s":"\\\":null,}","note":null}`,
    String.raw`{"n":-9007199254740993,"s":"\\\":null,}"}`,
  ],
  ["broken text", z.object({ note }), '{"note":null', '{"note":null'],
])("only synthetic nulls go: %s", async (_, input, sent, args) => {
  expect(await exchange(input, sent)).toEqual({ strict: true, args });
});

test.each([
  ["a record", z.record(z.string(), z.string())],
  ["an open object", z.looseObject({ a: z.string() })],
  ["any value", z.unknown()],
  ["a tuple", z.tuple([z.string(), z.number()])],
  ["a value that may be absent or null", z.string().nullish()],
  ["a long enum", z.enum(Array.from({ length: 1001 }, (_, n) => `v${n}`))],
  ["deep nesting", Array.from({ length: 10 }).reduce((inner) => z.object({ inner }), z.string())],
])("a tool that takes %s is sent as it is", async (_, value) => {
  const args = '{"value":null}';
  expect(await exchange(z.object({ value }), args)).toEqual({ strict: false, args });
});
