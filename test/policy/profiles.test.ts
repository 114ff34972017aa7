import { dumpProfileBundle, loadProfileBundle, ToolRegistry } from "toolcallcontrol";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { agent, tool } from "../support/agent.js";
import { mistakes } from "./support.js";

const load = (json) => loadProfileBundle(JSON.stringify(json));
const ruled = (rule) => ({ tools: ["*"], rules: [{ id: "r", tools: ["refund"], ...rule }] });
const finish = (rule) => ruled({ tools: undefined, on: "finish", ...rule });

describe("a profile file", () => {
  const file = {
    $schema: "./profile.schema.json",
    profiles: {
      mainDesk: {
        tools: ["*"],
        max_steps: 8,
        tool_quotas: { getOrder: 2, get_item: 0 },
        allowed_hosts: ["api.shop.example"],
        instructions: 'Say "hé" {twice}.\n',
        rules: [{ id: "r", tags: ["money"], after: { tools: ["getOrder"], same: ["orderId"] } }],
      },
    },
    routing: {
      labels: { bigOrder: { profile: "mainDesk", trace_requirements: { lookUp: 1 } } },
      fallback: { profile: "mainDesk" },
    },
  };

  test("is loaded and dumped without loss, and the user's own names keep their spelling", () => {
    const bundle = load(file);
    expect(bundle.profiles.mainDesk!.toolQuotas).toEqual({ getOrder: 2, get_item: 0 });
    expect(bundle.routing!.labels.bigOrder!.traceRequirements).toEqual({ lookUp: 1 });
    expect(JSON.parse(dumpProfileBundle(bundle))).toEqual(file);
  });

  test("may have a byte-order mark and CRLF", () => {
    const text = `\uFEFF${JSON.stringify(file, null, 2).replaceAll("\n", "\r\n")}`;
    expect(loadProfileBundle(text)).toEqual(load(file));
  });

  test.each([
    [{ tools: ["a"], max_steps: null, rules: null }, { default: { tools: ["a"] } }],
    [{ name: "solo", tools: [] }, { solo: { name: "solo", tools: [] } }],
    [{ profiles: { p: { tools: [] } }, routing: null }, { p: { tools: [] } }],
  ])("reads %j", (json, profiles) => expect(load(json)).toEqual({ profiles }));

  test.each([
    ['{\n"tools": [],\n}', /line 3.*trailing commas/],
    ['{"tools": [],\n"rules": [], "rules": []}', /line 2: the key "rules" appears twice/],
    ["{\0}\0", /Save it as UTF-8/],
    ["[]", /must be an object/],
  ])("refuses the text %j", (text, words) => expect(() => loadProfileBundle(text)).toThrow(words));

  test.each([
    [{ tools: [], max_step: 1 }, /^max_step: .*"max_steps"/],
    [{ tools: [], maxSteps: 1 }, /^maxSteps: .*"max_steps"/],
    [{ tool: ["a"] }, /^tool: .*Did you mean "tools"/],
    [{ profile: {} }, /^profile: .*Did you mean "profiles"/],
    [{ profiles: {} }, /^profiles: needs at least one/],
    [{ profiles: { p: {} } }, /^profiles.p.tools: is required/],
    [{ tools: "a" }, /^tools: must be a list/],
    [{ tools: [], max_steps: 0 }, /^max_steps: must be a whole number from 1/],
    [{ tools: [], repeats: "no" }, /^repeats: must be "changed" or/],
    [{ tools: [], min_agreement: 2 }, /^min_agreement: is more than proposal_n/],
    [{ tools: [], allowed_hosts: ["https://a.example"] }, /^allowed_hosts\[0\]: must be a host/],
    [{ ...file, routing: { labels: {} } }, /^routing.fallback: is required/],
    [{ ...file, routing: { labels: {}, fallback: { profile: "main_desk" } } }, /"mainDesk"/],
    [{ tools: [], rules: [...ruled({}).rules, ...ruled({}).rules] }, /^rules\[1\].id: another/],
    [ruled({ requires: "true" }), /^rules\[0\].requires: .*"require"/],
    [ruled({ tools: [] }), /needs a scope/],
    [ruled({ once: [], require: "true" }), /more than one/],
    [ruled({ after: {} }), /after: needs "tools" or "tags"/],
    [ruled({ require: "args.n >" }), /^rules\[0\].require: is not valid CEL/],
    [ruled({ when: "arg.n > 1" }), /^rules\[0\].when: .*Did you mean "args"/],
    [ruled({ require: "prior.output" }), /Unknown variable: prior/],
    [ruled({ after: { tags: ["t"], where: "1 + 1" } }), /after.where: .*not true or false/],
    [finish({ require: "args.n > 1" }), /Unknown variable: args/],
    [finish({ otherwise: "ask" }), /only a call can be approved/],
    [finish({ once: [] }), /finishing has none/],
  ])("reports the mistake in %j", (json, words) => {
    expect(mistakes(() => load(json))[0]).toMatch(words);
  });
});

describe("registration", () => {
  const input = z.object({ orderId: z.string() });
  const tools = [
    tool("get_order", { tags: ["read"], input }),
    tool("refund", { tags: ["money"], input, capabilities: ["pay"] }),
    tool("search"),
    tool("search", { version: "2" }),
  ];
  const found = (p) => mistakes(() => new ToolRegistry({ tools, profiles: { p } }));

  test.each([
    [{ tools: ["get_ordr"] }, /^profiles.p.tools\[0\]: .*not installed.*"get_order"/],
    [{ tools: ["refund@2"] }, /not installed.*"refund@1"/],
    [{ tools: ["search"] }, /several versions.*search@1, search@2/],
    [{ max_steps: 1 }, /max_steps: .*"maxSteps"/],
    [{ toolQuotas: { refnd: 1 } }, /toolQuotas.refnd: .*"refund"/],
    [{ toolQuotas: new Map([["refund", 1]]) }, /toolQuotas: must be an object, but is a Map/],
    [{ traceRequirements: { raed: 1 } }, /traceRequirements.raed: .*"read"/],
    [{ traceRequirements: { read: 2 }, toolQuotas: { get_order: 1 } }, /allow only 1/],
    [{ traceRequirements: { money: 1 } }, /allow only 0/],
    [{ ...ruled({}), tools: ["get_order"] }, /rules\[0\].tools\[0\]: .*matches no allowed tool/],
    [ruled({ once: ["order_id"] }), /once\[0\]: .*"orderId"/],
    [ruled({ after: { tags: ["read"], same: ["id"] } }), /same\[0\]: refund has no argument/],
    [ruled({ after: { tags: ["read"], since: { tags: ["mony"] } } }), /since.tags\[0\].*"money"/],
    [finish({ when: "counts.mony > 0" }), /rules\[0\].when: .*"money"/],
    [ruled({ after: { tags: ["read"], where: "counts['raed'] > 0" } }), /after.where: .*"read"/],
  ])("reports the mistake in %j", (profile, words) => {
    expect(found({ tools: ["*"], ...profile })).toEqual([expect.stringMatching(words)]);
  });

  test.each(["context.counts.x > 0", "tool != 'counts.x'", "counts.size() > counts.read"])(
    "finds no unknown tag in %s",
    (require) => expect(found(ruled({ require }))).toEqual([]),
  );

  test.each([[{ profile: { p: { tools: [] } } }], [{ profiles: new Map([["p", { tools: [] }]]) }]])(
    "does not fall back to allowing every tool when given %o",
    (options: object) => {
      expect(() => new ToolRegistry({ tools, ...options })).toThrow(/profiles/);
    },
  );

  test("keeps the old profile when a new one is refused", () => {
    const registry = new ToolRegistry({ tools, profiles: { p: { tools: ["refund"] } } });
    expect(() => registry.setProfile("p", { tools: ["nope"] })).toThrow(/not installed/);
    expect(registry.profiles.get("p")).toEqual({ tools: ["refund"] });
  });
});

test("the logged profile has every default", async () => {
  const { session } = await agent({ script: ["Done"] });
  await session.send("Go");
  expect(session.state.policy!.profile).toMatchObject({
    maxRefusedFinishes: 3,
    maxSteps: 32,
    maxCalls: 128,
    maxCallsPerStep: 16,
    timeoutMs: 30_000,
    maxInputBytes: 262_144,
    maxOutputBytes: 262_144,
    repeats: "changed",
    proposalN: 1,
    aggregate: "majority",
    minAgreement: 1,
    maxRetriesOnNoConsensus: 0,
    capabilities: [],
    allowedHosts: [],
  });
});
