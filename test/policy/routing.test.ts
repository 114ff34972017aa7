import { CallableClassifier, LoopRunner, ToolRegistry } from "toolcallcontrol";
import { MockClassifier, MockProposer } from "toolcallcontrol/testing";
import { expect, test } from "vitest";
import { tool } from "../support/agent.js";
import { attempt } from "./support.js";

const registry = new ToolRegistry({
  tools: [tool("read", { tags: ["read"] }), tool("test", { tags: ["test"] })],
  profiles: {
    bug: { tools: ["*"], description: "Fix a fault", traceRequirements: { read: 2, test: 1 } },
    chat: { tools: ["read"] },
  },
});
const routing = {
  labels: { fault: { profile: "bug", traceRequirements: { read: 0 } } },
  fallback: { profile: "chat" },
};
const runnerWith = (options) =>
  new LoopRunner({ registry, routing, proposer: new MockProposer(() => "Done"), ...options });

test.each([
  [
    new MockClassifier({ label: "fault", confidence: 0.7 }),
    "bug",
    { label: "fault", confidence: 0.7 },
  ],
  [new CallableClassifier(({ text }) => text.split(" ")[1]!), "bug", { label: "fault" }],
  [new MockClassifier("other"), "chat", { fallback: 'The label "other" has no route.' }],
  [new MockClassifier("constructor"), "chat", { fallback: expect.stringMatching(/no route/) }],
  [new MockClassifier(new Error("Down")), "chat", { fallback: "The classifier failed: Down" }],
  [{ classify: () => null }, "chat", { fallback: expect.stringMatching(/no label/) }],
])("classifier %# routes to %s, and the log says why", async (classifier, profile, logged) => {
  const session = await runnerWith({ classifier }).createSession();
  await session.send("A fault");
  expect(session.state.classification).toMatchObject({ profile, ...logged });
  expect(session.state.policy!.name).toBe(profile);
});

test("a session is classified once, and its route overrides requirements tag by tag", async () => {
  const classifier = new MockClassifier("fault");
  const runner = runnerWith({ classifier });
  const session = await runner.createSession();
  await session.send("One");
  const reopened = await runnerWith({ classifier, log: runner.log }).openSession(session.id);
  await reopened.send("Two");
  expect(classifier.requests).toMatchObject([
    { text: "One", labels: [{ label: "fault", description: "Fix a fault" }] },
  ]);
  expect(reopened.state.policy!.profile.traceRequirements).toEqual({ read: 0, test: 1 });
});

test("a named profile is not classified, and a host's call before any message takes the fallback", async () => {
  const classifier = new MockClassifier("fault");
  const runner = runnerWith({ classifier });
  await (await runner.createSession({ profile: "chat" })).send("A fault");
  expect(await attempt(await runner.createSession(), "test")).toEqual(["tool_not_allowed"]);
  expect(classifier.requests).toEqual([]);
});

test.each([
  [
    { routing: { ...routing, fallback: { profile: "caht" } } },
    /routing.fallback.profile: .*"chat"/,
  ],
  [
    { routing: { labels: {}, fallback: { profile: "chat", traceRequirements: { test: 1 } } } },
    /no allowed tool has the tag/,
  ],
  [{ routing: undefined, classifier: new MockClassifier("fault") }, /needs a routing/],
])("a runner refuses a routing that cannot work (%#)", (options, words) => {
  expect(() => runnerWith(options)).toThrow(words);
});

test.each([
  [{ profile: "bugs" }, /"bug"/],
  [{}, /Name a profile/],
])("%j finds no profile", async (options, words) => {
  await expect(runnerWith({ routing: undefined }).createSession(options)).rejects.toThrow(words);
});

async function routedToWithheld(before) {
  const operator = ({ id }) => id === "read" && "Recalled";
  const session = await runnerWith({
    classifier: new MockClassifier("other"),
    operator,
  }).createSession();
  await attempt(session, ...before);
  return session.send("Hello");
}
const withheld = { status: "failed", reason: "operator_not_approved" };

test("a routed profile that names a withheld tool fails the first turn", async () => {
  expect(await routedToWithheld([])).toMatchObject(withheld);
});

test("it also does when the host has made a call first", async () => {
  expect(await routedToWithheld(["test"])).toMatchObject(withheld);
});
