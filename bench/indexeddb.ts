// A whole step on IndexedDB against one bare strict transaction: npx tsx bench/indexeddb.ts
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { serveSite } from "../e2e/support/site.js";
import { findChromium } from "../scripts/chromium.js";
import { median } from "./median.js";

// As text, since it runs in the page, where `tcc` and `z` are globals.
const MEASURE = `(async () => {
  const STEPS = 100;
  const opening = indexedDB.open("bare");
  opening.onupgradeneeded = () => opening.result.createObjectStore("lines");
  const db = await new Promise((resolve) => (opening.onsuccess = () => resolve(opening.result)));
  const noise = (length) => Array.from({ length }, () => Math.random().toString(36)[2]).join("");
  let [key, proposed, ran] = [0, 0, 0];
  const put = (text, durability) => new Promise((resolve) => {
    const tx = db.transaction("lines", "readwrite", { durability });
    tx.objectStore("lines").add(text, key++);
    tx.oncomplete = resolve;
  });
  const [line, output] = [noise(2400), noise(1100)];

  const input = z.object({ query: z.string(), n: z.number() });
  const tools = Array.from({ length: 10 }, (_, i) =>
    tcc.defineTool({ id: "tool_" + i, description: "", venue: "client", input, run: () => (ran++, output) }));
  const runner = new tcc.LoopRunner({
    registry: new tcc.ToolRegistry({ tools, profiles: { plain: { tools: ["*"], maxSteps: 1000 } } }),
    proposer: { propose: () => proposed === STEPS ? { text: "Done." }
      : { calls: [{ tool: "tool_" + (proposed % 10), args: { query: line.slice(0, 80), n: proposed++ } }] } },
    log: new tcc.IndexedDbEventLog(),
  });
  const contenders = {
    async bare() {
      for (let i = 0; i < STEPS; i++) await put(line, "strict");
    },
    async bareTwo() {
      for (let i = 0; i < STEPS * 2; i++) await put(line.slice(0, 1200), i % 2 ? "relaxed" : "strict");
    },
    async ours() {
      proposed = ran = 0;
      await (await runner.createSession()).send("Go");
      if (ran !== STEPS) throw new Error(ran + " calls ran.");
    },
  };
  const micros = { bare: [], bareTwo: [], ours: [] };
  for (let round = -2; round < 41; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const started = performance.now();
      await run();
      if (round >= 0) micros[name].push(((performance.now() - started) * 1000) / STEPS);
    }
  }
  return micros;
})()`;

const site = await serveSite();
// With no profile on disk, Chromium would keep IndexedDB in memory.
const profile = await mkdtemp(join(tmpdir(), "tcc-bench-"));
const browser = await chromium.launchPersistentContext(profile, { executablePath: findChromium() });
const page = await browser.newPage();
await page.goto(await site.url("harness"));
await page.waitForFunction("globalThis.tcc");
const micros = await page.evaluate(MEASURE);
console.log(
  JSON.stringify(
    Object.fromEntries(Object.entries(micros).map(([name, all]) => [name, median(all)])),
  ),
);
await browser.close();
await site.close();
await rm(profile, { recursive: true });
