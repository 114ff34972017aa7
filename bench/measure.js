// One contender in one fresh process: node measure.js '{"contender":"ours","steps":100}'
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTask } from "node:timers/promises";
import { median } from "./median.js";
import { assertAllRan, begin } from "./workload.js";

const WARM_MS = 3000;
const MEASURE_MS = 1000;

const { contender, steps, durable, ruled } = JSON.parse(process.argv[2]);
const { setUp } = await import(`./contenders/${contender}.js`);

/** Repeats whole runs for a time, and at least once. */
async function repeat(count, ms) {
  const folder = durable ? mkdtempSync(join(tmpdir(), "tcc-bench-")) : undefined;
  const run = setUp({ folder, ruled });
  const times = [];
  for (const end = performance.now() + ms; performance.now() < end; await nextTask()) {
    begin(count);
    const started = performance.now();
    await run();
    times.push(performance.now() - started);
    assertAllRan();
  }
  const files = folder ? readdirSync(folder).map((name) => statSync(join(folder, name))) : [];
  const bytes = files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
  if (folder) rmSync(folder, { recursive: true });
  return { micros: (median(times) * 1000) / count, bytes: bytes / times.length / count };
}

await repeat(Math.min(steps, 100), WARM_MS);
console.log(JSON.stringify(await repeat(steps, MEASURE_MS)));
