import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, test } from "vitest";
import { transcript } from "../cli/run.js";
import { installPacked, root } from "./installed.js";

let app, bin, demo, url;
beforeAll(async () => {
  app = installPacked();
  bin = join(app.folder, "node_modules/.bin/tcc");
  // A key that happens to be set must not be spent without --live.
  demo = spawn(bin, ["demo", "--port", "0", "--json"], {
    env: { ...process.env, OPENAI_API_KEY: "unused" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  ({ url } = JSON.parse((await once(createInterface(demo.stdout), "line"))[0]));
});
afterAll(() => {
  demo?.kill();
  app?.remove();
});

const tcc = (...args) => spawnSync(bin, args, { cwd: app.folder, encoding: "utf8" });

test("the installed command has help with examples, and backtests with an expression", () => {
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(tcc("--version").stdout.trim()).toBe(version);
  for (const name of "demo ls show explain verify replay import backtest check".split(" ")) {
    expect(tcc(name, "--help")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(`Examples:[^]*tcc ${name}[^]*Exit codes:`),
    });
  }
  const rules = [{ id: "large", tools: ["refund"], require: "args.amount <= 100" }];
  app.write("policy.json", JSON.stringify({ tools: ["*"], rules }));
  app.write("chat.json", JSON.stringify(transcript("chat", ["refund", { amount: 150 }])));
  expect(tcc("backtest", "chat.json", "--policy", "policy.json")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("allow -> reject [large]"),
  });
});

test("the demo serves its page and its scripted model, with no peer installed", async () => {
  const peers = ["zod", "openai", "vite"];
  expect(peers.filter((name) => existsSync(join(app.folder, "node_modules", name)))).toEqual([]);
  const [, script] = /<script[^>]* src="(.*?)"/.exec(await (await fetch(url)).text());
  expect((await fetch(new URL(script, url))).headers.get("content-type")).toContain("javascript");
  expect(await (await fetch(`${url}api/model`)).json()).toMatchObject({ scripted: true });
  const reply = await fetch(`${url}api/v1/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ messages: [{ role: "user", content: "Where is order 1043?" }] }),
  });
  expect(await reply.text()).toContain("get_order");
});

test("the demo refuses another host name, and has nothing outside its page", async () => {
  const { hostname, port } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  const status = async (path, host = "localhost") =>
    (await once(get({ hostname, port, path, headers: { host } }), "response"))[0].resume()
      .statusCode;
  expect(await status("/", "localhost.shop.example")).toBe(403);
  expect(await status("/../api.js")).toBe(404);
  expect(await status("/%E0%A4%A")).toBe(404);
  expect(await status("/")).toBe(200);
  expect(tcc("demo", "--port", port)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is in use"),
  });
});
