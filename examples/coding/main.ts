// A coding agent that cannot finish until the tests have passed after its last edit.
// The model is a script and the classifier is a keyword match. The files and tests are real.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CallableClassifier, LoopRunner, ToolRegistry, type Proposal } from "toolcallcontrol";
import { loadProfileFile } from "toolcallcontrol/node";
import { MockProposer } from "toolcallcontrol/testing";
import { codingTools } from "./tools.js";

const folder = await mkdtemp(join(tmpdir(), "coding-agent-"));
const sum = (body: string) => `exports.sum = (a, b) => ${body};\n`;
await writeFile(join(folder, "sum.js"), sum("a - b"));
await writeFile(
  join(folder, "sum.test.js"),
  'require("assert").equal(require("./sum").sum(2, 3), 5);\n',
);

const call = (tool: string, args: object = {}): Proposal => ({ calls: [{ tool, args }] });
const scripts = {
  "There is a bug in sum.js": [
    call("read_file", { path: "sum.js" }),
    call("write_file", { path: "sum.js", text: sum("a * b") }),
    "Fixed.",
    call("run_tests"),
    "Fixed, more or less.",
    call("write_file", { path: "sum.test.js", text: "" }),
    call("write_file", { path: "sum.js", text: sum("a + b") }),
    call("run_tests"),
    "Fixed, and the tests pass.",
  ],
  "Add a double function": [
    call("run_tests"),
    call("write_file", { path: "double.js", text: "exports.double = (n) => 2 * n;\n" }),
    "Added. The tests passed a moment ago.",
    call("run_tests"),
    "Added, and the tests pass.",
  ],
};

const { profiles, routing } = await loadProfileFile(new URL("policy.json", import.meta.url));
const registry = new ToolRegistry({ tools: codingTools(folder), profiles });
const classifier = new CallableClassifier(({ text }) => (/bug|fix/i.test(text) ? "bug" : "write"));

console.log("Scripted model, real files and tests.");
for (const [request, script] of Object.entries(scripts)) {
  const runner = new LoopRunner({
    registry,
    routing,
    classifier,
    proposer: new MockProposer(script),
  });
  const session = await runner.createSession();
  const { status } = await session.send(request);

  const { policy, steps, calls } = session.state;
  console.log(`\n${request} -> ${policy?.name}`);
  for (const { proposal, decision, firstCall } of steps) {
    const made = decision ? undefined : calls[firstCall];
    const { verdict, rule, reason } = decision ?? made!.decisions[0]!;
    console.log(
      `  ${verdict.padEnd(6)} ${made?.tool ?? `"${proposal.text}"`}${rule ? `  [${rule}] ${reason}` : ""}`,
    );
  }
  console.log(`  ${status}`);
}
await rm(folder, { recursive: true });
