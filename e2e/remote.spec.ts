import { getRequestListener } from "@hono/node-server";
import { once } from "node:events";
import { createServer } from "node:http";
import { MemoryEventLog } from "toolcallcontrol";
import { createHandler } from "toolcallcontrol/server";
import { WebSocketServer } from "ws";
import { runnerFor } from "../test/support/agent.js";
import { assertReplays } from "../test/support/replays.js";
import { storedLogs } from "../test/support/stored.js";
import { test as base, expect } from "./support/fixtures.js";

/** A handler with a scripted model, over HTTP/1.1, on another origin than the pages'. */
const test = base.extend({
  api: async ({ site }, use) => {
    const log = new MemoryEventLog();
    const { runner } = runnerFor({ script: () => "Done.", log });
    const api = { runner, origins: [site.origin], access: { by: "tester" }, streams: 0 };
    const handler = createHandler({ runner, origins: api.origins, authorize: () => api.access });
    const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
    server.on("request", ({ method }, response) => {
      if (method !== "GET") return;
      api.streams++;
      response.on("close", () => api.streams--);
    });
    new WebSocketServer({ server }).on("connection", (socket, { headers }) =>
      handler.websocket(new Request(api.url, { headers }), socket),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    api.url = `http://127.0.0.1:${server.address().port}/agent`;
    await use(api);
    server.close();
    server.closeAllConnections();
    await assertReplays(await storedLogs(log));
  },
});

for (const locks of [true, false]) {
  test(`eight tabs of three sessions all work ${locks ? "with" : "without"} Web Locks`, async ({
    api,
    context,
    openTab,
  }) => {
    test.slow();
    if (!locks) await context.addInitScript(() => delete Navigator.prototype.locks);
    const tabs = [];
    for (let n = 0; n < 8; n++) {
      tabs.push(await openTab("remote"));
      await tabs[n].evaluate(
        async ([url, tab]) => {
          const source = connect(url);
          window.sessions = await Promise.all(
            ["a", "b", "c"].map((id) => source.createSession({ id: id + tab })),
          );
          for (const session of sessions) session.subscribe(() => {});
        },
        [api.url, n],
      );
    }
    await expect.poll(() => api.streams).toBe(locks ? 3 : 0);

    const sendAll = () => Promise.all(sessions.map(async (each) => (await each.send("Go")).text));
    const replies = await Promise.all(tabs.map((tab) => tab.evaluate(sendAll)));
    expect(replies.flat()).toEqual(Array(24).fill("Done."));

    // A tab that polls hears of what others do, and takes over the stream of a tab that closes.
    await (await api.runner.openSession("c7")).send("From the server");
    await expect.poll(() => tabs[7].evaluate(() => sessions[2].state.turns.length)).toBe(2);
    for (const tab of tabs.slice(0, 6)) await tab.close();
    await expect.poll(() => api.streams).toBe(locks ? 2 : 0);
  });
}

test("the browser's own WebSocket carries a turn", async ({ api, openTab }) => {
  const tab = await openTab("remote");
  const result = await tab.evaluate(async (url) => {
    const source = connect(url.replace("http", "ws"), { webSocket: (to) => new WebSocket(to) });
    return (await source.createSession()).send("Go");
  }, api.url);
  expect(result).toMatchObject({ status: "done", text: "Done." });
});

test("a page of an origin that is not allowed changes nothing", async ({ api, openTab }) => {
  api.origins.length = 0;
  const tab = await openTab("remote");
  const codes = await tab.evaluate((url) => {
    const attempt = (options) =>
      connect(url, { retryForMs: 0, ...options })
        .createSession()
        .catch(({ code }) => code);
    return Promise.all([
      attempt(),
      attempt({ webSocket: (to) => new WebSocket(to.replace("http", "ws")) }),
    ]);
  }, api.url);
  // The browser hides a failed preflight from the page.
  expect(codes).toEqual(["unreachable", "forbidden"]);
  expect((await api.runner.listSessions()).sessions).toEqual([]);
});

test("a reload opens from IndexedDB before the server answers, and a refusal clears it", async ({
  api,
  openTab,
}) => {
  const tab = await openTab("remote");
  const open = () =>
    tab.evaluate(async (url) => {
      window.cache = new IndexedDbEventLog();
      window.session = await connect(url, { cache }).createSession({ id: "s" });
      return session.state.turns.map(({ text }) => text);
    }, api.url);
  const stored = () => tab.evaluate(async () => (await cache.read("s")).length);

  await open();
  await tab.evaluate(() => session.send("Go"));
  await expect.poll(stored).toBe((await api.runner.log.read("s")).length);

  let answer;
  api.access = new Promise((resolve) => (answer = resolve));
  await tab.reload();
  expect(await open()).toEqual(["Done."]);
  answer(null);
  await expect.poll(stored).toBe(0);
  expect(await tab.evaluate(() => [session.state.turns, session.state.fault.code])).toEqual([
    [],
    "forbidden",
  ]);
});
