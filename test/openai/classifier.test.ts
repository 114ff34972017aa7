import { LoopRunner, ToolRegistry } from "toolcallcontrol";
import { OpenAIClassifier } from "toolcallcontrol/openai";
import { MockProposer } from "toolcallcontrol/testing";
import { expect, test } from "vitest";
import { chatServer, failure, says } from "../support/chat-server.js";

async function route(reply) {
  const { client, requests } = await chatServer([reply]);
  const runner = new LoopRunner({
    registry: new ToolRegistry({
      profiles: { fix: { tools: [], description: "Fix a fault" }, safe: { tools: [] } },
    }),
    routing: {
      labels: { bug: { profile: "fix" }, chat: { profile: "safe" } },
      fallback: { profile: "safe" },
    },
    classifier: new OpenAIClassifier({ client, model: "scripted" }),
    proposer: new MockProposer(() => "Hello."),
  });
  const session = await runner.createSession();
  await session.send("It crashes");
  await session.send("Still");
  return { requests, ...session.state };
}

test("one structured call, with the routing's labels, picks the profile", async () => {
  const { requests, classification, policy } = await route(
    says({ content: '{"label":"bug","confidence":0.8}' }),
  );
  expect(requests).toHaveLength(1);
  expect(requests[0].response_format.json_schema).toMatchObject({
    strict: true,
    schema: { properties: { label: { enum: ["bug", "chat"] } } },
  });
  expect(requests[0].messages[0].content).toContain("- bug: Fix a fault");
  expect([classification.label, classification.confidence, policy.name]).toEqual([
    "bug",
    0.8,
    "fix",
  ]);
});

test.each([
  [says({ content: '{"label":"constructor","confidence":1}' }), "has no route"],
  [says({ content: "bug, I think" }), "The classifier failed"],
  [failure(400, "No such model"), "No such model"],
])("bad reply %# takes the fallback, and the log says why", async (reply, why) => {
  expect(await route(reply)).toMatchObject({
    policy: { name: "safe" },
    classification: { fallback: expect.stringContaining(why) },
  });
});

test("bad options throw at once", () => {
  expect(() => new OpenAIClassifier({ model: "m" })).toThrow("needs `client`");
});
