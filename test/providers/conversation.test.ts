// The endpoint fails the test if any request breaks the provider's ordering or echo rules.
import { MockProposer } from "toolcallcontrol/testing";
import { describe, expect, test, vi } from "vitest";
import { body, KEY } from "../support/chat-server.js";
import { anthropic } from "./anthropic-dialect.js";
import { start, THINK } from "./endpoint.js";
import { responses } from "./responses-dialect.js";

const gated = { rules: [{ id: "gate", tools: ["math.add"], otherwise: "ask" }] };

describe.each([anthropic, responses])("$name", (api) => {
  const { reply, thoughts, answers } = api;
  const done = reply([THINK, "Done."]);
  const add = (x) => reply([THINK, { x }]);

  describe.each([true, false])("stream: %s", (stream) => {
    test("reasoning, text and calls go back in their order, after a restart too", async () => {
      const mixed = reply([THINK, "First. ", { x: 1 }, THINK, "Second.", { x: 2 }]);
      const t = await start(api, [mixed, done], { stream });
      expect(await t.session.send("Go")).toMatchObject({ status: "done", text: "Done." });
      expect((await (await t.open()).send("Again")).status).toBe("done");
      expect(t.ran).toEqual([1, 2]);
      expect(t.requests.map(thoughts)).toEqual([0, 2, 3]);
      expect((await t.session.events()).find((event) => event.type === "proposal")).toMatchObject({
        text: "First. Second.",
        calls: [{ tool: "math.add" }, { tool: "math.add" }],
        usage: { inputTokens: 7, outputTokens: 5 },
      });
    });

    test("a truncated reply runs nothing and is left out", async () => {
      const cut = reply([THINK, { x: 1 }], { truncated: true });
      const t = await start(api, [add(2), cut, done], { stream });
      expect((await t.session.send("Go")).status).toBe("done");
      expect(t.ran).toEqual([2]);
      expect(t.requests.map(thoughts)).toEqual([0, 1, 1]);
      expect(JSON.stringify(t.requests[2])).toContain("cut off");
    });
  });

  test("a denial in a new runner is the call's answer", async () => {
    const t = await start(api, [add(1), done], { profile: gated });
    const { pending } = await t.session.send("Go");
    expect((await (await t.open()).deny(pending[0].id, { by: "lead" })).status).toBe("done");
    expect(answers(t.requests[1])).toEqual([expect.stringContaining("denied")]);
    expect([t.ran, thoughts(t.requests[1])]).toEqual([[], 1]);
  });

  test("a cancel during a tool answers every open call", async () => {
    const run = () => new Promise(() => {});
    const t = await start(api, [reply([THINK, { x: 1 }, { x: 2 }]), done], { run });
    const running = t.session.send("Go");
    await vi.waitUntil(() => t.ran.length === 1, 60_000);
    await t.session.cancel();
    expect((await running).status).toBe("cancelled");
    expect((await t.session.send("Next")).status).toBe("done");
    expect([answers(t.requests[1]).length, thoughts(t.requests[1])]).toEqual([2, 1]);
  });

  test("a cancel in mid-stream keeps nothing of the reply", async () => {
    const t = await start(api, [reply([THINK, "Hal", { x: 1 }], { stall: true }), done]);
    const running = t.session.send("Go");
    await vi.waitUntil(() => t.session.state.draft === "Hal", 60_000);
    await t.session.cancel();
    expect((await running).status).toBe("cancelled");
    expect((await t.session.send("Next")).status).toBe("done");
    expect([t.ran, thoughts(t.requests[1])]).toEqual([[], 0]);
  });

  test('a refused "done" and an empty reply are explained', async () => {
    const profile = { rules: [{ id: "no", on: "finish", reason: "Not yet." }] };
    const t = await start(api, [done, reply([THINK]), done], { profile });
    expect((await t.session.send("Go")).status).toBe("stopped");
    expect(t.requests.slice(0, 4).map(thoughts)).toEqual([0, 1, 1, 2]);
    expect(JSON.stringify(t.requests[2])).toMatch(/Notice from the control.*Not yet.*was empty/);
  });

  test("a cut stream runs nothing, and a new runner resumes the turn", async () => {
    const t = await start(api, [add(1), reply([{ x: 9 }], { cut: true }), done], { maxRetries: 0 });
    expect(await t.session.send("Go")).toMatchObject({ status: "failed", reason: "stream_cut" });
    expect((await (await t.open()).resume()).status).toBe("done");
    expect(t.ran).toEqual([1]);
    expect(t.requests[2]).toEqual(t.requests[1]);
  });

  test("only Anthropic's thinking is dropped when tools or instructions change", async () => {
    const t = await start(api, [add(1), add(2), done], { run: () => t.withheld.add("spare").size });
    await t.session.send("The operator withholds a tool in mid-turn");
    t.withheld.clear();
    await t.session.send("The first tools are back");
    await (await t.open({ profile: { instructions: "Be brief." } })).send("New instructions");
    await (await t.open({ profile: { tools: [] } })).send("No tools");
    expect(t.requests.map((request) => request.tools?.length)).toEqual([2, 1, 1, 2, 2, undefined]);
    expect(t.requests.map(thoughts)).toEqual(
      api === anthropic ? [0, 0, 1, 1, 0, 0] : [0, 1, 2, 3, 4, 5],
    );
  });

  test("another provider's turns and a host's calls make a valid history", async () => {
    const t = await start(api, [done]);
    await t.session.call("spare", { x: 0 });
    const odd = [
      { tool: "no such tool!", args: "[1]", provider: { issuer: "x", data: { id: "?" } } },
    ];
    const script = [{ calls: odd }, { text: "Hello." }];
    await (await t.open({ proposer: new MockProposer(() => script.shift()) })).send("Go");
    await (await t.open()).send("Next");
    await (await t.open({ options: { issuer: "elsewhere" } })).send("Last");
    expect(answers(t.requests[0]).at(-1)).toContain("error");
    expect(t.requests.map(thoughts)).toEqual([0, 0]);
  });

  test.each(['{"x":', '{"x":9007199254740993}'])("the arguments %s are refused", async (raw) => {
    const t = await start(api, [reply([{ raw }])], { profile: { maxSteps: 1 } });
    await t.session.send("Go");
    const decision = (await t.session.events()).find((event) => event.type === "decision");
    expect([t.ran, decision.code]).toEqual([[], "invalid_input"]);
  });

  test.each([
    [401, "authentication_failed", 1, `Bad key ${KEY}`],
    [400, "context_too_long", 1, "prompt is too long: 250000 tokens"],
    [429, "rate_limited", 3, "Slow down"],
    [529, "provider_error", 3, "Overloaded"],
  ])("status %i is %s, after %i tries", async (status, reason, tries, message) => {
    const t = await start(api, [body({ type: "error", error: { type: "any", message } }, status)]);
    const result = await t.session.send("Go");
    expect([result.reason, t.requests.length]).toEqual([reason, tries]);
    expect(result.error.message).toContain(`"${message.replace(KEY, "[key]")}"`);
  });

  test("a reply from some other API is named", async () => {
    const t = await start(api, [body({ choices: [] })], { stream: false });
    expect((await t.session.send("Go")).reason).toBe("invalid_reply");
  });

  test.each([
    [{ client: {} }, /needs `client`/],
    [{ model: " " }, /needs `model`/],
    [{ max_tokens: 5 }, /go in `params`/],
    [{ params: { tools: [] } }, /profile's `tools`/],
  ])("%j is refused at once", (options, message) => {
    const client = api.client("http://127.0.0.1");
    expect(() => api.proposer({ client, ...options })).toThrow(message);
  });
});
