import { replay as replayLog } from "../../core/audit/replay.js";
import { command } from "./command.js";
import { eachSession, withInputs, type InputOptions } from "./inputs.js";
import { complain } from "./output.js";
import { Tally } from "./tally.js";
import { count } from "./text.js";

export const replay = withInputs(
  command("replay", {
    summary: "recompute every decision, and compare it with the log",
    description:
      "Verify each log, then recompute its decisions from the log alone and report the first " +
      "that differs. No model and no tool runs. Imported and redacted logs are skipped.",
    examples: { "After an upgrade, check that the past decides the same": "tcc replay sessions" },
    finding: "a decision differs, or a log is damaged",
  }),
).action(async (paths: string[], options: InputOptions) => {
  const tally = new Tally(options);
  await eachSession(paths, options, async (input) => {
    const result = await replayLog(input.events);
    if (!result.ok) return tally.add(input, result, [result.divergence.message]);
    const { skipped, message, decisions } = result;
    return tally.add(input, result, [skipped ? message : count(decisions, "decision")]);
  });
  await tally.finish("the same", "diverged");
  const { passed, failed, skipped } = tally.totals;
  if (skipped > 0 && passed + failed === 0) {
    complain("Nothing was replayed. To test a policy on transcripts, use tcc backtest.");
  }
});
