import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { commandLine, jsonLines, transcript } from "./run.js";

const { folder, main, tcc, write, start } = commandLine();
const READERS = [
  "ls",
  "show",
  "explain",
  "verify",
  "replay",
  "import -o out",
  "backtest -p no.json",
];
const MANY = 4000;

beforeAll(() => {
  write("no.json", { tools: ["other"] });
  write("empty/readme.txt", "");
  write("one.json", transcript("one", ["refund"]));
  const args = { note: "x".repeat(16_000) };
  write(
    "many.jsonl",
    jsonLines(Array.from({ length: MANY }, (_, i) => transcript(i, ["refund", args]))),
  );
});

test.each([...READERS, "check"])("%s never passes an empty input", (command) => {
  expect(tcc(`${command} -`, { input: "\n" })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("empty"),
  });
  expect(tcc(`${command} empty`).status).toBe(2);
});

test("nor an input with nothing to judge", () => {
  expect(tcc("verify one.json").status).toBe(2);
  expect(tcc("replay one.json").status).toBe(2);
  expect(tcc("backtest -p no.json", { input: '[{"role":"user","content":"Hi"}]' }).status).toBe(2);
});

test("an archive is not mistaken for text in another encoding", () => {
  write("packed.jsonl.gz", gzipSync(JSON.stringify(transcript("a"))));
  const { status, stderr } = tcc("ls packed.jsonl.gz");
  expect([status, stderr]).toEqual([2, expect.stringContaining("unpack an archive")]);
});

test("a bad file is named and outranks a finding, and the rest is still read", () => {
  write("mixed/a.json", Buffer.from('[{"role":"user","content":"caf\xe9"}]', "latin1"));
  write("mixed/deeper/b.json", `\ufeff${JSON.stringify(transcript("b", ["refund"]))}\r\n`);
  const { status, stderr, json } = tcc("backtest mixed -p no.json --json");
  expect([status, stderr]).toEqual([2, expect.stringMatching(/a\.json .*not UTF-8/)]);
  expect(json().at(-1)).toMatchObject({ sessions: 1, changed: 1, complete: false });
});

const NASTY = "A\x1b]0;title\x07\x9b2J\r\x7f\u202e\u2066\u{e0041}\nZ";
const UNSAFE = /[^\P{Cc}\n]|\p{Bidi_Control}|\u{e0041}/u;

test.each([...READERS, "show --full", "check"])("%s prints no control character", (command) => {
  const { messages } = transcript("t", ["refund", { [NASTY]: NASTY }, NASTY], [NASTY]);
  write(`nasty/${NASTY}.json`, [{ role: "user", content: NASTY }, ...messages]);
  write(`nasty/${NASTY}-bad.json`, `{${NASTY}`);
  write("nasty/log.jsonl", { v: 1, session: NASTY, seq: 0, at: 0, type: NASTY });
  for (const mode of ["", " --json"]) {
    const { stdout, stderr } = tcc(`${command} nasty${mode}`);
    expect(stdout + stderr).toContain("\\u202e");
    expect(stdout + stderr).not.toMatch(UNSAFE);
    expect(stderr).not.toMatch(/^Z/m);
  }
});

test("escaping keeps JSON's values, and covers the parser's messages", () => {
  const input = JSON.stringify(transcript("t", ["refund", { note: NASTY }]));
  expect(tcc("explain - --json", { input }).json()[0].args).toEqual({ note: NASTY });
  expect(tcc([NASTY]).stderr).not.toMatch(UNSAFE);
});

test("input and output may be larger than the heap", () => {
  const flags = ["--max-old-space-size=40"];
  expect(tcc("backtest many.jsonl -p no.json --json", { flags }).json()).toHaveLength(MANY + 1);
  const { stdout } = tcc("backtest many.jsonl -p no.json", { flags });
  expect(stdout.match(/^\d+(?= {2}many)/gm).map(Number)).toEqual([...Array(MANY).keys()]);
});

test.each([
  ["show many.jsonl", 0],
  ["backtest many.jsonl -p no.json --json", 1],
])("%s is quiet when its pipe closes, and exits %i", async (args, code) => {
  const { child, seen, status } = start(args);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect([await status, seen.stderr]).toEqual([code, ""]);
});

// util-linux's script(1) gives the command a real terminal.
test.runIf(spawnSync("script", ["--version"]).status === 0)("a terminal gets colour", () => {
  const onTerminal = (args, env) =>
    spawnSync("script", ["-qec", `"$NODE" "$MAIN" ${args}`, "/dev/null"], {
      cwd: folder,
      encoding: "utf8",
      env: { PATH: process.env.PATH, NODE: process.execPath, MAIN: main, TERM: "xterm", ...env },
    }).stdout;
  expect(onTerminal("show one.json")).toContain("\x1b[32mok");
  expect(onTerminal("show one.json", { NO_COLOR: "1" })).toMatch(/ {2}ok "ok"/);
  expect(onTerminal("ls")).toContain("Name a file or a folder");
});
