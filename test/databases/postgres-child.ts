import pg from "pg";
import { LoopRunner } from "toolcallcontrol";
import { PostgresEventLog } from "toolcallcontrol/postgres";
import { proposer, shop } from "./shop.js";

const [settings, schema] = process.argv.slice(2);
const pool = new pg.Pool(JSON.parse(settings));
const log = new PostgresEventLog(pool, { schema });
const session = await new LoopRunner({ registry: shop(() => {}), proposer, log }).createSession();
session.subscribe(() => {});
console.log((await session.send("Refund")).status);
await pool.end();
