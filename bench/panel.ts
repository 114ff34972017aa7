// Times a production build of the panel in Chromium, on real IndexedDB: npx tsx bench/panel.ts
import { mkdtemp, rm } from "node:fs/promises";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { serveSite } from "../e2e/support/site.js";
import { findChromium } from "../scripts/chromium.js";

const RUNS = 5;
const LIVE_EVENTS = 300;

const site = await serveSite();
const url = await site.url("panel-bench");
// With no profile on disk, Chromium would keep IndexedDB in memory.
const profile = await mkdtemp(join(tmpdir(), "tcc-bench-"));
const browser = await chromium.launchPersistentContext(profile, {
  executablePath: findChromium(),
  viewport: { width: 1440, height: 800 },
});

async function newTab() {
  const tab = await browser.newPage();
  await tab.goto(url);
  return tab;
}
const run = (tab, name, ...args) =>
  tab.evaluate(([method, given]) => globalThis.bench[method](...given), [name, args]);

/**
 * Adds the processor time of the page's thread, in all and in its costliest task. Unlike the time
 * on the clock, this changes little when other programs share the machine.
 */
async function traced(tab, work) {
  const categories = ["disabled-by-default-devtools.timeline", "blink.user_timing"];
  await browser.browser().startTracing(tab, { categories });
  const result = await work();
  const { traceEvents } = JSON.parse(await browser.browser().stopTracing());
  const [start, end] = ["start", "end"].map((mark) =>
    traceEvents.find(({ name }) => name === `bench ${mark}`),
  );
  const tasks = traceEvents
    .filter(({ name, pid, tid }) => name === "RunTask" && pid === start.pid && tid === start.tid)
    .filter(({ ts, dur }) => ts + dur >= start.ts && ts <= end.ts);
  const costliest = tasks.reduce((most, { tdur = 0 }) => Math.max(most, tdur), 0);
  const [cpu, worstCpu] = [end.tts - start.tts, costliest].map((us) => Math.round(us / 1000));
  return { ...result, cpu, worstCpu };
}

/** Runs one of the page's timed methods, and `meanwhile` once that has begun. */
const measure = (tab, args, meanwhile?: () => Promise<unknown>) =>
  traced(tab, async () => (await Promise.all([run(tab, ...args), meanwhile?.()]))[0]);

const median = (values) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);

function report(what, figure, met?: boolean) {
  const verdict = met === undefined ? "" : met ? "met" : "MISSED";
  console.log(what.padEnd(32), figure.padEnd(50), verdict.padEnd(7), `load ${loadavg()[0]}`);
  if (met === false) process.exitCode = 1;
}

function reportTasks(what, { longTasks, worstCpu }, target = true) {
  const worst = longTasks.length > 0 ? ` (worst ${Math.max(...longTasks)})` : "";
  const figure = `${longTasks.length} tasks over 50 ms${worst}; most CPU ${worstCpu} ms`;
  report(what, figure, target ? !worst : undefined);
}

/** Opens the panel in a fresh tab each time, and gives the last tab. */
async function timeOpening(what, name, targetMs) {
  const runs = [];
  let tab;
  for (let i = 0; i < RUNS; i++) {
    await tab?.close();
    tab = await newTab();
    runs.push(await measure(tab, ["open", name]));
  }
  const [ms, cpu] = ["ms", "cpu"].map((key) => median(runs.map((each) => each[key])));
  report(what, `${ms} ms (target ${targetMs}); CPU ${cpu} ms`, ms <= targetMs);
  return tab;
}

async function timeSession(events, targetMs) {
  const name = `events-${events}`;
  const writer = await newTab();
  await run(writer, "seedSession", name, events, LIVE_EVENTS);
  const tab = await timeOpening(
    `${events.toLocaleString("en")} events: first rows`,
    name,
    targetMs,
  );
  reportTasks(
    "  checking the chain",
    await measure(tab, ["shows", ".totals", "chain intact"]),
    false,
  );
  reportTasks("  scrolling", await measure(tab, ["scroll", "[role=grid]"]));

  const total = `of ${(events + LIVE_EVENTS).toLocaleString("en")}$`;
  const live = await measure(tab, ["shows", ".place", total], () => run(writer, "append", name));
  reportTasks(`  ${LIVE_EVENTS} appends from another tab`, live);

  const type = () => tab.getByLabel("Filter by text").fill("delete_order");
  reportTasks("  filtering", await measure(tab, ["shows", ".tally", "rows$"], type), false);
  const back = () => tab.getByLabel("Previous event").click();
  reportTasks(
    "  time travel",
    await measure(tab, ["shows", ".totals", "As it stood"], back),
    false,
  );
  await tab.getByRole("button", { name: "Export" }).click();
  const save = () => tab.getByRole("button", { name: "Whole" }).click();
  reportTasks("  exporting", await measure(tab, ["shows", "dialog", "Exported"], save), false);
  await tab.close();
  console.log("  for comparison, in ms:", JSON.stringify(await run(writer, "profile", name)));
  await writer.close();
}

async function timeList(sessions, targetMs) {
  const writer = await newTab();
  await run(writer, "seedList", "list", sessions);
  await writer.close();
  const tab = await timeOpening(
    `${sessions.toLocaleString("en")} sessions: list`,
    "list",
    targetMs,
  );
  reportTasks("  scrolling", await measure(tab, ["scroll", "[role=listbox]"]));
  await tab.getByLabel("Search sessions").fill("where is");
  const searched = await run(tab, "shows", ".progress", `^${sessions} found$`);
  report("  searching all", `${Math.round(searched.ms)} ms`);
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Chromium ${browser.browser()?.version()}`);
  await timeSession(10_000, 300);
  await timeSession(100_000, 2000);
  await timeList(5000, 300);
} finally {
  await browser.close();
  await site.close();
  await rm(profile, { recursive: true, force: true });
}
