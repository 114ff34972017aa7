import { OpenAIClassifier } from "toolcallcontrol/openai";
import { expect, test } from "vitest";
import { endpoint, events, start, THINK } from "./endpoint.js";
import { responses } from "./responses-dialect.js";

const { reply, thoughts } = responses;
const done = reply(["Done."]);

test.each([
  [{}, 0],
  [{ store: true }, 1],
])("with %j, %i reasoning items without content go back", async (params, count) => {
  const t = await start(
    responses,
    [reply([THINK, "Adding.", { x: 1 }], { encrypted: false }), done],
    { params },
  );
  await t.session.send("Go");
  expect(thoughts(t.requests[1])).toBe(count);
  expect(t.requests[1].input.find((item) => item.role === "assistant").phase).toBe("commentary");
});

test("reasoning is left out for another model, and when nothing followed it", async () => {
  const t = await start(responses, [reply([THINK, { x: 1 }, THINK]), done]);
  await t.session.send("Go");
  await (await t.open({ options: { model: "other" } })).send("Again");
  expect(t.requests.map(thoughts)).toEqual([0, 1, 0]);
});

test("strict schemas are opt-in, and their nulls do not reach the tool", async () => {
  const t = await start(responses, [reply([{ x: 1, note: null }]), done], { strict: true });
  await t.session.send("Go");
  await (await t.open({ options: { strict: undefined } })).send("Again");
  expect(t.ran).toEqual([1]);
  expect(t.requests.map((request) => request.tools[0].strict)).toEqual([true, true, false]);
});

test("calls that use up max_output_tokens do not run", async () => {
  const t = await start(responses, [reply([{ x: 1 }]), done], { params: { max_output_tokens: 5 } });
  expect([(await t.session.send("Go")).status, t.ran]).toEqual(["done", []]);
});

const ended = (status, response, ...before) =>
  events([
    ...before,
    { type: `response.${status}`, response: { status, output: [], ...response } },
  ]);
const refusal = { type: "message", content: [{ type: "refusal", refusal: "No." }] };
const announced = { type: "response.output_item.added", item: { type: "function_call" } };

test.each([
  ["model_refused", 1, ended("completed", { output: [refusal] })],
  [
    "content_filtered",
    1,
    ended("incomplete", { incomplete_details: { reason: "content_filter" } }),
  ],
  ["provider_error", 3, ended("failed", { error: { code: "server_error", message: "No." } })],
  ["bad_request", 1, ended("failed", { error: { code: "invalid_prompt", message: "No." } })],
  [
    "context_too_long",
    1,
    events([{ type: "error", code: "context_length_exceeded", message: "No." }]),
  ],
  ["invalid_reply", 3, ended("completed", {}, announced)],
])("%s after %i tries", async (reason, tries, answer) => {
  const t = await start(responses, [answer]);
  expect([(await t.session.send("Go")).reason, t.requests.length]).toEqual([reason, tries]);
});

test("the classifier asks for its schema in text.format", async () => {
  const { client, requests } = await endpoint(responses, [
    reply([THINK, '{"label":"bug","confidence":0.8}']),
  ]);
  const params = { text: { verbosity: "low" } };
  const classifier = new OpenAIClassifier({ client, model: "scripted", api: "responses", params });
  const answer = await classifier.classify({
    content: [{ type: "text", text: "It crashes" }],
    labels: [{ label: "bug" }],
    signal: new AbortController().signal,
  });
  expect(answer).toEqual({ label: "bug", confidence: 0.8 });
  expect(requests[0]).not.toHaveProperty("response_format");
  expect(requests[0].text).toMatchObject({
    verbosity: "low",
    format: {
      type: "json_schema",
      strict: true,
      schema: { properties: { label: { enum: ["bug"] } } },
    },
  });
});

test("an unknown api is refused", () => {
  expect(() => responses.proposer({ api: "response" })).toThrow(/"chat".*"responses"/);
});
