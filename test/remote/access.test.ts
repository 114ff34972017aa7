import { once } from "node:events";
import { connect } from "toolcallcontrol/client";
import { createHandler } from "toolcallcontrol/server";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { calls, codes, deferred, runnerFor, tool, until } from "../support/agent.js";
import { ALL, ASK, expectRefusal, follow, serve, served, TOKEN, TRANSPORTS } from "./support.js";

const commandsAbout = (call) => [
  { type: "create" },
  { type: "read" },
  { type: "send", content: "Again" },
  { type: "resume" },
  { type: "approve", call },
  { type: "deny", call },
  { type: "cancel" },
  { type: "settle", call, ran: true },
  { type: "call", tool: "refund" },
  { type: "claim", call, token: TOKEN },
  { type: "result", call, token: TOKEN, result: { status: "ok" } },
];
const LIST = { type: "list", session: undefined };

/** Session "s" of the owner "a", with a refund that waits for approval. */
async function asking(authorize, options = {}) {
  const refund = tool("refund");
  const script = [calls(["refund", { amount: 200 }]), "Done."];
  const server = await serve({
    tools: [refund],
    profile: { rules: [ASK] },
    script,
    handler: { authorize },
    ...options,
  });
  const local = await server.runner.createSession({ id: "s", owner: "a" });
  return { server, refund, local, call: (await local.send("Go")).pending[0].id };
}

async function streamOf(server, headers) {
  const response = await fetch(`${server.url}?v=1&sessions=s`, { headers });
  return { status: response.status, text: await response.text() };
}

test("authorize is asked about every route, and null refuses it", async () => {
  const asked = [];
  const { server, call } = await asking((_, { command }) => (asked.push(command.type), null));
  const commands = [...commandsAbout(call), LIST];
  for (const command of commands)
    expect((await expectRefusal(server, command, "forbidden")).status).toBe(403);
  expect((await streamOf(server)).status).toBe(403);
  expect(asked).toEqual([...commands.map(({ type }) => type), "read"]);
  // Nor does a stranger learn what exists.
  await expectRefusal(server, { type: "read", session: "none" }, "forbidden");
  await expectRefusal(server, { type: "deny", call: "none" }, "forbidden");

  const socket = new WebSocket(server.url);
  await once(socket, "open");
  for (const command of [...commands, { type: "watch", sessions: { s: null } }]) {
    socket.send(JSON.stringify({ id: 1, v: 1, session: "s", ...command }));
    const { error, frame } = JSON.parse((await once(socket, "message"))[0]);
    expect((error ?? frame.error).code).toBe("forbidden");
  }
  expect(server.wire.join("")).not.toContain("events");
});

test.each([
  ["throws", () => Promise.reject(new Error("secret"))],
  ["returns true", () => true],
  ["has lost the owner's id", () => ({ by: "x", owner: undefined })],
  ["misspells the owner", () => ({ by: "x", ownerId: "x", grant: ALL })],
  ["gives a grant as text", () => ({ by: "x", grant: "approve" })],
])("an authorize that %s lets nobody in", async (_, authorize) => {
  const { server, call } = await asking(authorize);
  const { error } = await expectRefusal(server, { type: "approve", call }, "server_error");
  expect([error.message.includes("secret"), server.errors.length]).toEqual([false, 1]);
});

test.each(ALL)("%s needs its own grant", async (type) => {
  let grant = [...ALL.filter((each) => each !== type), "inspect"];
  const { server, call } = await asking(() => ({ by: "x", grant }));
  const command = [...commandsAbout(call), LIST].find((each) => each.type === type);
  await expectRefusal(server, command, "forbidden");
  grant = [type];
  expect((await server.post(command)).code).toBe(type === "settle" ? "not_pending" : undefined);
});

test.each(["deny", "cancel"])("%s needs no grant", async (type) => {
  const { server, call, refund } = await asking(() => ({ by: "customer" }));
  expect((await server.post(type === "deny" ? { type, call } : { type })).status).toBe(200);
  expect((await server.stored()).filter(({ by }) => by === "customer")).toHaveLength(1);
  expect(refund.runs).toEqual([]);
});

test("only authorize shapes a new session", async () => {
  const attempts = [];
  const authorize = (_, attempt) => (
    attempts.push(attempt),
    { by: "x", context: { plan: "free" } }
  );
  const server = await serve({ handler: { authorize } });
  await server
    .connect()
    .createSession({ id: "s", profile: "admin", context: { plan: "pro" }, owner: "b" });
  expect(attempts).toEqual([{ session: "s", command: { type: "create", profile: "admin" } }]);
  const [{ context, profile, owner }] = await server.stored();
  expect([context, profile, owner]).toEqual([{ plan: "free" }, undefined, undefined]);
  await expectRefusal(server, { type: "create", context: {} }, "invalid_argument");
});

describe("an approval", () => {
  test("is shown to authorize from the log, and the same when it is repeated", async () => {
    const seen = [];
    const { server, call, local, refund } = await asking(
      (_, { command }) => (seen.push(command), { by: "x", grant: ALL }),
    );
    const command = { type: "approve", call, key: "k", args: { amount: 5 } };
    await server.post(command);
    await until(local, ({ status }) => status === "done");
    expect((await server.post(command)).status).toBe(200);
    const about = {
      type: "approve",
      call,
      tool: "refund",
      rules: ["large"],
      editedArgs: { amount: 5 },
    };
    expect(seen).toMatchObject([{ ...about, args: { amount: 200 } }, about]);
    expect(refund.runs).toHaveLength(1);
  });

  test("that is forged, oversized, replayed or late changes nothing", async () => {
    const { server, call, local, refund } = await asking(() => ({ by: "x", grant: ALL }));
    const approve = { type: "approve", call };
    await expectRefusal(server, { ...approve, call: "made-up" }, "unknown_call");
    await expectRefusal(server, { ...approve, by: "the director" }, "invalid_argument");
    await expectRefusal(
      server,
      { ...approve, args: { pad: "x".repeat(300_000) } },
      "invalid_argument",
    );
    await expectRefusal(server, { ...approve, note: "x".repeat(5000) }, "invalid_argument");
    await server.post({ type: "deny", call, key: "k" });
    await until(local, ({ status }) => status === "done");
    await expectRefusal(server, approve, "already_decided");
    await expectRefusal(server, { ...approve, key: "k" }, "key_conflict");
    expect(refund.runs).toEqual([]);
  });

  test("does not waive a rule that began to ask after authorize looked", async () => {
    const [entered, decided] = [deferred(), deferred()];
    const authorize = async (_, { command }) => {
      entered.resolve(command.rules);
      await decided.promise;
      return { by: "junior", grant: command.rules.includes("large") ? [] : ["approve"] };
    };
    const { server, local, call, refund } = await asking(authorize, {
      script: [calls(["refund", { n: 1 }], ["refund", { n: 2 }])],
    });
    const early = server.post({ type: "approve", call: local.state.calls[1].id });
    expect(await entered.promise).toEqual([]);
    await local.deny(call);
    decided.resolve();
    expect((await early).code).toBe("not_pending");
    expect([codes(local), refund.runs]).toEqual([["denied", "awaiting_approval"], []]);
  });
});

describe("an owner", () => {
  const authorize = (request) => ({ by: "x", grant: ALL, owner: request.headers.get("x-user") });

  test("reaches no other owner's session by any route", async () => {
    const { server, call } = await asking(authorize);
    for (const command of commandsAbout(call))
      await expectRefusal(server, command, "forbidden", { "x-user": "b" });
    expect((await streamOf(server, { "x-user": "b" })).status).toBe(403);
    await server.runner.createSession({ id: "unowned" });
    await expectRefusal(server, { type: "read", session: "unowned" }, "forbidden", {
      "x-user": "b",
    });
  });

  test("lists only their own sessions, page by page", async () => {
    const server = await serve({ handler: { authorize } });
    const [a, b] = ["a", "b"].map((user) => server.connect({ headers: { "x-user": user } }));
    for (const n of [1, 2, 3])
      await Promise.all([a.createSession({ id: `a${n}` }), b.createSession()]);
    await server.runner.createSession({ context: { owner: "a" } });
    const first = await a.listSessions({ limit: 2 });
    const second = await a.listSessions({ limit: 2, cursor: first.cursor });
    expect([...first.sessions, ...second.sessions].map(({ id }) => id)).toEqual(["a3", "a2", "a1"]);
    expect(second.cursor).toBeUndefined();
  });

  test("does not follow an id into another owner's session", async () => {
    const server = await serve({ script: ["Done."], handler: { authorize } });
    const session = await server.connect({ headers: { "x-user": "a" } }).createSession({ id: "s" });
    follow(session);
    await session.send("Go");
    await server.runner.log.delete("s");
    await (await server.runner.createSession({ id: "s", owner: "b" })).send("Private");
    await until(session, ({ fault }) => fault?.code === "forbidden");
    expect([session.state.turns, server.wire.join("").includes("Private")]).toEqual([[], false]);
  });
});

test.each(TRANSPORTS)(
  "a stream over %s is authorised again after maxStreamMs",
  async (transport) => {
    let access = { by: "x" };
    const handler = { authorize: () => access, limits: { maxStreamMs: 300 } };
    const { session } = await served({ transport, script: ["Done."], handler });
    follow(session);
    await session.send("Go");
    access = null;
    expect((await until(session, ({ fault }) => fault?.code === "forbidden")).turns).toEqual([]);
  },
);

describe("origins", () => {
  const SHOP = "https://shop.example";
  const setup = async () => (await served({ handler: { origins: [SHOP] } })).server;

  test.each([
    { origin: "https://other.example" },
    { origin: "https://shop.example.other.example" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
  ])("%o is refused on every transport", async (headers) => {
    const server = await setup();
    await expectRefusal(server, { type: "send", content: "Go" }, "forbidden", headers);
    expect((await streamOf(server, headers)).status).toBe(403);
    const preflight = await fetch(server.url, { method: "OPTIONS", headers });
    expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([
      403,
      null,
    ]);
    expect((await once(new WebSocket(server.url, { headers }), "close"))[0]).toBe(1008);
  });

  test("its own is let in, and a listed one gets CORS headers", async () => {
    const server = await setup();
    for (const origin of [new URL(server.url).origin, SHOP])
      expect((await server.post({ type: "read" }, { origin })).status).toBe(200);
    const headers = { origin: SHOP, "access-control-request-headers": "authorization" };
    expect(
      Object.fromEntries((await fetch(server.url, { method: "OPTIONS", headers })).headers),
    ).toMatchObject({
      "access-control-allow-origin": SHOP,
      "access-control-allow-credentials": "true",
      "access-control-allow-headers": "authorization",
      vary: "origin",
    });
  });

  test("a form cannot post a command", async () => {
    await expectRefusal(await setup(), { type: "cancel" }, "invalid_argument", {
      "content-type": "text/plain",
    });
  });
});

test.each([
  [{ authorize: undefined }, "authorize"],
  [{ origins: ["*"] }, "must be an origin"],
  [{ origins: ["https://shop.example/"] }, "no path"],
  [{ limits: { maxBody: 1 } }, "maxBodyBytes"],
  [{ limits: { maxEvents: 0 } }, "from 1"],
  [{ release: { context: "userName" } }, "release.context: must be a list"],
  [{ release: { output: ["*"] } }, "outputs"],
  [{ waitUntil: {} }, "must be a function"],
])("createHandler refuses %o", (options, message) => {
  const { runner } = runnerFor({});
  expect(() => createHandler({ runner, authorize: () => null, ...options })).toThrow(message);
});

test("connect refuses what it would otherwise ignore", async () => {
  expect(() => connect(undefined)).toThrow("needs the URL");
  expect(() => connect("/agent", { header: {} })).toThrow('no option "header"');
  await expect(connect("/agent").createSession({ ID: "s" })).rejects.toThrow('no option "ID"');
});
