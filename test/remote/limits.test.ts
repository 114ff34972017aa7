import { getRequestListener } from "@hono/node-server";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { eventually, expectRefusal, listen, serve, served, TRANSPORTS } from "./support.js";

const MIB = 1024 * 1024;
const watch = (server, sessions = "s") => fetch(`${server.url}?v=1&sessions=${sessions}`);

test.each(TRANSPORTS)("a body over the limit is refused over %s", async (transport) => {
  const { session } = await served({ transport, script: ["Done."] });
  await expect(session.send("é".repeat(MIB / 2))).rejects.toMatchObject({ code: "too_large" });
  expect((await session.send("x".repeat(MIB - 1000))).status).toBe("done");
});

test("a body with no stated length is read no further than the limit", async () => {
  const { handler, url } = await serve({ handler: { limits: { maxBodyBytes: 10_000 } } });
  let pulled = 0;
  const body = new ReadableStream({ pull: (out) => (pulled++, out.enqueue(new Uint8Array(1000))) });
  const headers = { "content-type": "application/json" };
  const response = await handler(
    new Request(url, { method: "POST", headers, body, duplex: "half" }),
  );
  expect(response.status).toBe(413);
  expect(pulled).toBeLessThan(15);
});

test("a full session takes no message, call or retry, but can be read and cancelled", async () => {
  const { server, session } = await served({
    script: [new Error("Down")],
    handler: { limits: { maxEvents: 3 } },
  });
  expect((await session.send("Go", { key: "k" })).status).toBe("failed");
  await expectRefusal(server, { type: "send", content: "More" }, "session_full");
  await expectRefusal(server, { type: "call", tool: "any" }, "session_full");
  await expect(session.resume()).rejects.toMatchObject({ code: "session_full" });
  expect((await session.send("Go", { key: "k" })).status).toBe("failed");
  expect((await session.cancel()).status).toBe("cancelled");
});

test("streams and sockets are counted together, and give their places back", async () => {
  const { server } = await served({ handler: { limits: { maxStreams: 2 } } });
  await (await watch(server, "none")).text();
  const [stream, socket] = [await watch(server), new WebSocket(server.url)];
  await once(socket, "open");
  expect((await watch(server)).status).toBe(503);
  expect(String((await once(new WebSocket(server.url), "close"))[1])).toBe("overloaded");
  expect((await server.post({ type: "read" })).status).toBe(200);
  socket.close();
  await stream.body.cancel();
  const held = [];
  while (held.length < 2)
    await eventually(async () => {
      const response = await watch(server);
      expect(response.status).toBe(200);
      held.push(response);
    });
});

test("a socket that is never authorised gives up its place", async () => {
  const server = await serve();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const [idle, user] = [new WebSocket(server.url), new WebSocket(server.url)];
  await Promise.all([once(idle, "open"), once(user, "open")]);
  const ask = () => (user.send('{"id":1,"v":1,"type":"list"}'), once(user, "message"));
  await ask();
  vi.advanceTimersByTime(10_000);
  expect((await once(idle, "close"))[0]).toBe(1008);
  expect(JSON.parse((await ask())[0]).reply).toBeDefined();
});

test("a stream follows at most 32 sessions", async () => {
  const ids = Array.from({ length: 33 }, (_, n) => `s${n}`);
  expect((await watch(await serve(), ids.join(","))).status).toBe(413);
});

test.each([
  [{ v: 2, type: "read" }, "unsupported_protocol"],
  [{ type: "constructor" }, "invalid_argument"],
  [{ type: "read", session: "../s" }, "invalid_argument"],
  [{ type: "read", cursor: { seq: -1, hash: "x" } }, "invalid_argument"],
  [{ type: "send", content: 17 }, "invalid_argument"],
  [{ type: "claim", call: "c", token: "short" }, "invalid_argument"],
  [{ type: "list", session: undefined, limit: 1001 }, "invalid_argument"],
])("%o is refused with %s", async (command, code) => {
  const { server } = await served();
  expect((await expectRefusal(server, command, code)).status).toBe(400);
});

describe("a reader that never reads", () => {
  /** Logs 48 MiB, far more than the kernel's buffers take. */
  async function flood(server) {
    const local = await server.runner.openSession("s");
    for (let i = 0; i < 96; i++) {
      await local.send("x".repeat(MIB / 2));
      await sleep(0);
    }
    return local.state.head.seq;
  }

  test("holds up a frame or two of an SSE stream, and misses nothing", async () => {
    const { server } = await served({ script: () => "Yes." });
    // Mounted directly, since the usual test server keeps all that it sends.
    const direct = createServer(getRequestListener(server.handler));
    const url = await listen(direct);
    const [[, outgoing], [incoming]] = await Promise.all([
      once(direct, "request"),
      once(get(`${url}?v=1&sessions=s`), "response"),
    ]);
    const last = await flood(server);
    expect(outgoing.writableNeedDrain).toBe(true);
    expect(outgoing.writableLength).toBeLessThan(4 * MIB);
    let text = "";
    for await (const chunk of incoming)
      if ((text = text.slice(-50) + chunk).includes(`"seq":${last},`)) break;
    expect(text).toContain(`"seq":${last},`);
  });

  test("holds up a frame or two of a socket, which is closed if it goes on asking", async () => {
    const { server } = await served({ script: () => "Yes." });
    const socket = new WebSocket(server.url);
    await once(socket, "open");
    socket.send(JSON.stringify({ id: 1, v: 1, type: "watch", sessions: { s: null } }));
    socket.pause();
    await flood(server);
    const [peer] = server.peers;
    expect(peer.bufferedAmount).toBeGreaterThan(MIB);
    for (let id = 2; id < 200; id++)
      socket.send(JSON.stringify({ id, v: 1, type: "read", session: "s" }));
    await eventually(() => expect(peer.readyState).not.toBe(WebSocket.OPEN));
    expect(peer.bufferedAmount).toBeLessThan(4 * MIB);
  });
});
