import { MemoryEventLog } from "toolcallcontrol";
import { expect, onTestFinished, test, vi } from "vitest";
import { calls, runnerFor, until } from "../support/agent.js";
import { eventually, follow, pageTool, provide, serve } from "./support.js";

/** A server with session "s", and a cache that holds a copy of it. */
async function cached(options) {
  const [server, cache] = [await serve({ script: () => "Yes.", ...options }), new MemoryEventLog()];
  await (await server.connect({ cache }).createSession({ id: "s" })).send("First message");
  const inStep = () =>
    eventually(async () =>
      expect(await cache.read("s")).toHaveLength((await server.stored()).length),
    );
  await inStep();
  return { server, cache, inStep };
}

test("a cached session opens with no server, and then fetches only what is new", async () => {
  const { server, cache, inStep } = await cached();
  await (await server.runner.openSession("s")).send("Second message");
  server.offline = true;
  server.drop();
  server.wire.length = 0;
  const source = server.connect({ cache });
  const [session] = await Promise.all([source.openSession("s"), source.openSession("s")]);
  expect(session.state.turns).toHaveLength(1);
  server.offline = false;
  await inStep();
  expect(session.state.turns).toHaveLength(2);
  expect(server.wire.join("")).not.toContain("First message");
});

test.each(["forbidden", "session_not_found"])("the copy is dropped on %s", async (code) => {
  let access = { by: "x" };
  const { server, cache } = await cached({ handler: { authorize: () => access } });
  if (code === "forbidden") access = null;
  else await server.runner.log.delete("s");
  const session = await server.connect({ cache }).openSession("s");
  follow(session);
  expect((await until(session, ({ fault }) => fault?.code === code)).turns).toEqual([]);
  await eventually(async () => expect(await cache.read("s")).toEqual([]));
});

test("a session that the server has lost is made again before a command is sent", async () => {
  const authorize = (_, { command }) =>
    new Promise((resolve) => setTimeout(resolve, command.type === "create" ? 50 : 0, { by: "x" }));
  const { server, cache } = await cached({ handler: { authorize } });
  await server.runner.log.delete("s");
  const session = await server.connect({ cache }).createSession({ id: "s" });
  expect((await session.send("A new start")).status).toBe("done");
  expect(session.state.turns).toHaveLength(1);
  await eventually(async () => expect((await cache.read("s"))[1]).toContain("A new start"));
});

test("a copy is never resumed, and starts no tool", async () => {
  const form = pageTool("form");
  const { server, cache } = await cached({ tools: [form], script: [calls("form")] });
  await expect(runnerFor({ log: cache }).runner.openSession("s")).rejects.toMatchObject({
    code: "corrupt_log",
  });

  await (await server.runner.openSession("s")).cancel();
  const session = await server.connect({ cache }).openSession("s");
  expect(session.state.pending).toHaveLength(1);
  let runs = 0;
  provide(session, form, () => ++runs);
  await until(session, ({ status }) => status === "cancelled");
  expect(runs).toBe(0);
});

test("a real log that is given as the cache is left alone", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { runner } = runnerFor({});
  await runner.createSession({ id: "s" });
  const before = await runner.log.read("s");
  await (await serve()).connect({ cache: runner.log }).createSession({ id: "s" });
  await eventually(() => expect(String(warn.mock.lastCall)).toContain("a store of its own"));
  expect(await runner.log.read("s")).toEqual(before);
});
