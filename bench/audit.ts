// The speed of verify and backtest, on a log from the real loop and a scripted model.
// Run it with: node --import tsx bench/audit.ts
import { cpus } from "node:os";
import { defineTool, LoopRunner, ToolRegistry, type Profile } from "toolcallcontrol";
import { backtest, exportLog, verify } from "toolcallcontrol/audit";

const profile: Profile = {
  tools: ["*"],
  maxSteps: 1e6,
  maxCalls: 1e6,
  rules: [
    {
      id: "look-first",
      tools: ["refund"],
      after: { tools: ["get"], same: ["order"], where: "prior.output.status == 'delivered'" },
    },
    { id: "once", tools: ["refund"], once: ["order"] },
    { id: "small", tools: ["refund"], require: "args.amount <= 100" },
  ],
};

async function sessionOf(calls: number) {
  const input = { type: "object" };
  const run = () => ({ status: "delivered" });
  const tools = ["get", "refund"].map((id) =>
    defineTool({ id, description: id, venue: "server", input, run }),
  );
  let step = -1;
  const propose = async () =>
    ++step === calls
      ? { text: "Done" }
      : { calls: [{ tool: tools[step % 2]!.id, args: { order: step >> 1, amount: 20 } }] };
  const registry = new ToolRegistry({ tools, profiles: { profile } });
  const session = await new LoopRunner({ registry, proposer: { propose } }).createSession();
  await session.send("Refund every order");
  const events = await session.events();
  return { events, lines: exportLog(events).trimEnd().split("\n") };
}

/** Seconds for one run, on the wall clock and on the CPU. */
async function time(work: () => unknown, runs: number) {
  const [started, used] = [performance.now(), process.cpuUsage()];
  for (let run = 0; run < runs; run++) await work();
  const { user, system } = process.cpuUsage(used);
  return { wall: (performance.now() - started) / 1e3 / runs, cpu: (user + system) / 1e6 / runs };
}

const median = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1]!;

const [small, large] = [await sessionOf(2_000), await sessionOf(20_000)];
const jobs = {
  "verify (events)": ({ lines }: typeof small) => {
    const result = verify(lines);
    if (!result.ok) throw new Error(result.message);
    return result.events;
  },
  "backtest (calls)": async ({ events }: typeof small) =>
    (await backtest(events, profile)).calls.length,
};

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
for (const [name, job] of Object.entries(jobs)) {
  const items = await job(large);
  // In pairs, so that both sizes meet the same load from other processes.
  const pairs = [];
  while (pairs.length < 9)
    pairs.push({ one: await time(() => job(small), 10), ten: await time(() => job(large), 1) });
  for (const clock of ["wall", "cpu"] as const) {
    const rate = Math.round(items / median(pairs.map(({ ten }) => ten[clock])));
    const growth = median(pairs.map(({ one, ten }) => ten[clock] / one[clock])).toFixed(1);
    console.log(`${name}, ${clock}: ${rate} a second; 10 times the input takes ${growth} times`);
  }
}
