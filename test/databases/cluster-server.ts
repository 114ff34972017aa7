// One server of the cluster. It records each effect in a file that the database knows nothing of.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import pg from "pg";
import { LoopRunner } from "toolcallcontrol";
import { PostgresEventLog } from "toolcallcontrol/postgres";
import { createHandler } from "toolcallcontrol/server";
import { proposer, shop } from "./shop.js";

const { config, effects } = JSON.parse(process.env.CLUSTER);
const registry = shop(async (session, tool) => {
  await sleep(Math.random() * 50);
  appendFileSync(effects, `${session} ${tool}\n`);
  if (session === "fatal" && tool === "refund") process.kill(process.pid, "SIGKILL");
  await sleep(Math.random() * 50);
});
const log = new PostgresEventLog(new pg.Pool(config));
const runner = new LoopRunner({ registry, proposer, log });
const onError = (error) => process.send({ error: `${error.code}: ${error.message}` });
const handler = createHandler({
  runner,
  authorize: () => ({ by: "lead", owner: "shop", grant: ["approve", "inspect"] }),
  onError,
});

setInterval(() => {
  runner.recover().then(({ resumed, failed }) => {
    process.send({ resumed });
    for (const { error } of failed) onError(error);
  }, onError);
}, 1000);
serve({ fetch: handler, hostname: "127.0.0.1", port: 0 }, ({ port }) => process.send({ port }));
process.on("disconnect", () => process.exit());
