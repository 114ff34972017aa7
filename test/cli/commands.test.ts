import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FileEventLog } from "toolcallcontrol/node";
import { beforeAll, describe, expect, test } from "vitest";
import { seal } from "../../src/core/log/chain.js";
import { agent, calls, tool } from "../support/agent.js";
import { commandLine, jsonLines, transcript } from "./run.js";

const { folder, tcc, write, start } = commandLine();
const read = (name) => readFileSync(join(folder, name), "utf8");

const lookFirst = {
  id: "look-first",
  tools: ["refund"],
  after: { tools: ["get_order"], same: ["id"] },
};
const large = { id: "large", tools: ["refund"], require: "args.amount <= 100", otherwise: "ask" };
let events;

beforeAll(async () => {
  const refund = calls(["refund", { id: 17, amount: 150 }]);
  const { session } = await agent({
    tools: [tool("get_order", { effect: "read", run: () => ({ paid: 150 }) }), tool("refund")],
    profile: { rules: [lookFirst, large] },
    script: [refund, calls(["get_order", { id: 17 }]), refund, { text: "Refunded." }],
    log: new FileEventLog(join(folder, "sessions")),
    session: { id: "order-17", profile: "test" },
  });
  const { pending } = await session.send("Refund order 17");
  await session.approve(pending[0].id, { by: "lead" });
  events = await session.events();
  write("same.json", { tools: ["*"], rules: [lookFirst, large] });
  write("look.json", { tools: ["*"], rules: [lookFirst] });
  write("edited.jsonl", jsonLines(events).replace('"paid":150', '"paid":999'));
});

test("ls reads a folder, a file and standard input alike", () => {
  const listed = tcc("ls sessions");
  expect(listed.stdout).toMatch(/order-17 .* done +3 +1 +Refund order 17\n$/);
  expect(tcc("ls sessions/order-17.jsonl").stdout).toBe(listed.stdout);
  expect(tcc("ls", { input: jsonLines(events) }).stdout).toBe(listed.stdout);
  expect(tcc("ls sessions --json").json()).toMatchObject([{ session: "order-17", calls: 3 }]);
});

describe("show", () => {
  test("tells the story in order, and --json gives the events", () => {
    expect(tcc("show sessions").stdout).toMatch(
      /user +Refund order 17.*reject \[look-first\].*{"paid":150}.*ask \[large\].*approved by lead.*model +Refunded\..*end +done/s,
    );
    expect(tcc("show sessions --json").json()).toEqual(events);
  });

  test("shows a damaged log, and says that it is damaged", () => {
    const { status, stdout, stderr } = tcc("show edited.jsonl");
    expect([status, stdout.includes("999")]).toEqual([1, true]);
    expect(stderr).toContain("does not match its hash");
  });

  test("--follow waits out a half-written line, and stops if the log is cut", async () => {
    const text = jsonLines(events);
    const middle = text.indexOf('"by":"lead"');
    write("live/order-17.jsonl", text.slice(0, middle));
    const { child, seen, status } = start("show live --follow");
    try {
      await expect.poll(() => seen.stdout, { timeout: 60_000 }).toContain("ask [large]");
      appendFileSync(join(folder, "live/order-17.jsonl"), text.slice(middle));
      await expect.poll(() => seen.stdout, { timeout: 60_000 }).toBe(tcc("show sessions").stdout);
      write("live/order-17.jsonl", jsonLines(events.slice(0, 2)));
      expect(await status).toBe(1);
      expect(seen.stderr).toContain("was cut");
    } finally {
      child.kill();
    }
  });
});

test("explain gives the rule, its evidence and the approver, by tool or by id", () => {
  expect(tcc("explain sessions refund").stdout).toMatch(
    /failed look-first.*never ran.*get_order {"id":17} gave {"paid":150}.*approved by lead.*waived large/s,
  );
  const [, ran] = tcc("explain sessions refund --json").json();
  expect(tcc(`explain sessions ${ran.id} --json`).json()).toEqual([ran]);
  expect(tcc("explain sessions refnud")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Did you mean "refund"?'),
  });
});

test("verify finds an edit, a line that is no longer JSON, and a cut tail given the head", () => {
  const { seq, hash } = events.at(-1);
  expect(tcc(`verify sessions --head ${seq}:${hash}`).status).toBe(0);
  const edited = tcc("verify edited.jsonl sessions --json");
  expect(edited.status).toBe(1);
  expect(edited.json()).toMatchObject([
    { ok: false, cause: "bad_hash", seq: events.findIndex((event) => event.output?.paid) },
    { ok: true },
    { type: "summary", passed: 1, failed: 1 },
  ]);
  expect(tcc("verify", { input: jsonLines(events).replace('"paid":', "") }).status).toBe(1);
  const input = jsonLines(events.slice(0, -1));
  expect(tcc("verify", { input }).status).toBe(0);
  expect(tcc(`verify --head ${hash}`, { input }).status).toBe(1);
});

test("verify fails a store's file in which the session starts again", () => {
  write("forked/order-17.jsonl", jsonLines([...events, ...events.slice(0, 3)]));
  expect(tcc("verify forked")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`starts again at line ${events.length + 1}`),
  });
  expect(tcc("verify sessions sessions").status).toBe(0);
});

test("replay finds a forged decision whose hashes are in order", () => {
  expect(tcc("replay sessions")).toMatchObject({ status: 0, stderr: "" });
  const forged = [];
  for (const { v: _v, session, seq: _seq, at, prev: _prev, hash: _hash, ...body } of events) {
    if (body.verdict === "reject") body.rule = "large";
    forged.push(seal(session, forged.at(-1), at, body).event);
  }
  const input = jsonLines(forged);
  expect(tcc("verify", { input }).status).toBe(0);
  expect(tcc("replay", { input })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("diverges"),
  });
});

test("import can be repeated, and never overwrites", () => {
  const input = jsonLines([transcript("a", ["refund"]), transcript("b")]);
  expect(tcc("import -o new", { input }).stdout).toBe("Imported 2 sessions into new.\n");
  expect(tcc("verify new").status).toBe(0);
  const before = read("new/a.jsonl");
  expect(tcc("import -o new --json", { input }).json().at(-1)).toMatchObject({ unchanged: 2 });
  const clash = tcc("import -o new", { input: jsonLines([transcript("a"), transcript("c")]) });
  expect(clash).toMatchObject({ status: 2, stderr: expect.stringContaining("left alone") });
  expect(read("new/a.jsonl")).toBe(before);
  expect(readdirSync(join(folder, "new"))).toEqual(["a.jsonl", "b.jsonl", "c.jsonl"]);
});

describe("backtest", () => {
  test("passes the same policy, and puts a lifted ask down to the rule that made it", () => {
    expect(tcc("backtest sessions -p same.json").status).toBe(0);
    const { status, stdout } = tcc("backtest sessions -p look.json");
    expect(status).toBe(1);
    expect(stdout).toMatch(/large +ask +allow +1 +1\n.*call 2 +refund.*ask \[large\] -> allow/s);
  });

  test("takes failures from --error-pattern, and points out when it seems to be missing", () => {
    const input = jsonLines([
      transcript("t", ["get_order", { id: 1 }, "Error: no such order"], ["refund", { id: 1 }]),
    ]);
    expect(tcc("backtest -p look.json", { input })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("--error-pattern"),
    });
    expect(
      tcc("backtest -p look.json --error-pattern ^Error --json", { input }).json(),
    ).toMatchObject([
      { type: "call", session: "t", index: 1, after: { rule: "look-first" } },
      { type: "summary", changed: 1, complete: true },
    ]);
  });

  test("--strict fails on what the log cannot tell", () => {
    write("clock.json", {
      tools: ["*"],
      rules: [{ id: "c", tools: ["*"], require: "context.vip" }],
    });
    const input = jsonLines([transcript("t", ["refund"])]);
    const { status, stdout } = tcc("backtest -p clock.json", { input });
    expect([status, stdout]).toEqual([0, expect.stringContaining("1 cannot be determined")]);
    expect(tcc("backtest -p clock.json --strict", { input }).status).toBe(1);
  });

  test("reports limits, and names what it did not test", () => {
    const input = jsonLines([transcript("t", ["a"], ["b"])]);
    write("short.json", { tools: ["*"], max_steps: 1 });
    expect(tcc("backtest -p short.json", { input })).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/max_steps makes 1 change.*stop after step 1/s),
    });
    write("cheap.json", { tools: ["*"], max_tokens: 1 });
    expect(tcc("backtest -p cheap.json", { input })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Not tested: max_tokens"),
    });
    expect(tcc("backtest -p cheap.json --strict", { input }).status).toBe(1);
  });

  test("points out the tools that a profile names and nothing called", () => {
    const rules = [{ id: "r", tools: ["refnud", "get_*"], require: "true" }];
    write("typo.json", { tools: ["*"], rules, tool_quotas: { refund: 9, wipe: 0 } });
    expect(tcc("backtest sessions -p typo.json").stdout).toContain("Never called: refnud, wipe.");
  });

  test("needs a name when the file has several profiles", () => {
    write("two.json", { profiles: { open: { tools: ["*"] }, shut: { tools: ["get_order"] } } });
    expect(tcc("backtest sessions -p two.json").stderr).toContain("--profile: open, shut");
    expect(tcc("backtest sessions -p two.json --profile shut").stdout).toContain(
      "tool_not_allowed",
    );
  });
});

test("check finds mistakes in a file, and names that the tools do not have", () => {
  expect(tcc("check same.json").status).toBe(0);
  const bad = tcc("check --json", { input: '{"tools":["*"],"max_stepz":1}' });
  expect([bad.status, bad.json()[0].issues[0].path]).toEqual([1, "max_stepz"]);
  const broken = { tools: ["*"], rules: [{ id: "r", tools: ["*"], require: "args.amount <" }] };
  expect(tcc("check", { input: JSON.stringify(broken) }).status).toBe(1);
  write("tools.json", [{ name: "get_orders" }, { name: "refund" }]);
  expect(tcc("check look.json --tools tools.json")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/ rules\[0\]\.after\.tools\[0\].*Did you mean "get_orders"/),
  });
});

test.each([
  ["bogus", "unknown command"],
  ["ls --bogus", "unknown option"],
  ["ls missing", "missing cannot be read: there is no such file"],
  ["show order-17", "give its folder and --session order-17"],
  ["ls sessions --session other", 'no session "other"'],
  ["show edited.jsonl --follow", "must be named order-17.jsonl"],
  ["verify sessions --head abc", "64 hex digits"],
  ["backtest sessions", "--policy"],
  ["backtest sessions -p same.json --error-pattern (", "Invalid regular expression"],
  ["backtest sessions -p same.json --tools edited.jsonl", "--tools needs"],
  ["import sessions -o copies", "a log already"],
  ["demo --port 70000", "0 to 65535"],
])("tcc %s is misuse", (args, message) => {
  expect(tcc(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
