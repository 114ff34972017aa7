import { createAdaptorServer, getRequestListener } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { execFile } from "node:child_process";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { connect } from "toolcallcontrol/client";
import { createHandler } from "toolcallcontrol/server";
import { expect, test } from "vitest";
import { calls, deferred, runnerFor } from "../support/agent.js";
import { listen, pageTool, provide, serve, served, TRANSPORTS } from "./support.js";

const form = pageTool("form");
const handlerFor = (options) =>
  createHandler({
    runner: runnerFor({ tools: [form], script: [calls("form"), "Done."] }).runner,
    authorize: () => ({ by: "tester" }),
    ...options,
  });

const MOUNTS = {
  "node:http": (handler) => createServer(getRequestListener(handler)),
  Express: (handler) =>
    createServer(express().all("/agent", getRequestListener(handler)).use(express.json())),
  Hono: (handler) => createAdaptorServer(new Hono().all("/agent", (c) => handler(c.req.raw))),
  "methods, as Next.js calls them": (handler) =>
    createServer(getRequestListener((request) => handler[request.method](request, { params: {} }))),
};

test.each(Object.keys(MOUNTS))("mounts on %s", async (name) => {
  const url = await listen(MOUNTS[name](handlerFor({ limits: { maxBodyBytes: 10_000 } })));
  const session = await connect(url).createSession();
  provide(session, form, () => "filled");
  await expect(session.send("x".repeat(500_000))).rejects.toMatchObject({ code: "too_large" });
  expect(await session.send("Go")).toMatchObject({ status: "done", text: "Done." });
});

test("a body parser in front, or a wrong URL, is named as the cause", async () => {
  const app = express().use(express.json()).all("/agent", getRequestListener(handlerFor()));
  const url = await listen(createServer(app));
  await expect(connect(url).createSession()).rejects.toThrow("mount the handler first");
  await expect(connect(`${url}s`).createSession()).rejects.toThrow(/status 404.*Check the URL/);
});

test("a run outlives its request, and waitUntil is given all of it", async () => {
  const [reply, held] = [deferred(), deferred()];
  const { server } = await served({
    script: [() => reply.promise],
    handler: { waitUntil: held.resolve },
  });
  const { update } = await server.post({ type: "send", content: "Go" });
  expect(update.events.map(({ type }) => type)).toEqual(["session", "message", "policy"]);
  server.drop();
  setTimeout(() => reply.resolve("Done."), 20);
  await held.promise;
  expect((await server.stored()).at(-1)).toMatchObject({ type: "end", status: "done" });
});

test.each(TRANSPORTS)("a Node client over %s exits when it is idle", async (transport) => {
  const { url } = await serve({ transport, tools: [form], script: [calls("form"), "Done."] });
  const code = `
    import { connect } from "toolcallcontrol/client";
    import { WebSocket } from "ws";
    const [url, transport] = process.argv.slice(1);
    const webSocket = transport === "WebSocket" ? (url) => new WebSocket(url) : undefined;
    const session = await connect(url, { webSocket }).createSession();
    const stop = session.subscribe(() => {});
    console.log((await session.send("Go")).reason);
    stop();`;
  const args = ["--import", "tsx", "--input-type=module", "-e", code, url, transport];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 100_000 });
  expect(stdout).toBe("tool\n");
});
