import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { bundleCommand } from "../cli/bundle.js";

const root = resolve(import.meta.dirname, "../..");
export const SNAPSHOT = join(root, "test/fixtures/public-api.txt");

export const recorded = () =>
  existsSync(SNAPSHOT) ? readFileSync(SNAPSHOT, "utf8").trimEnd().split("\n") : [];

/** Each command's usage and flags, as its help gives them. */
function commandLines(main, ...command) {
  const args = [main, ...command, "--help"];
  const help = execFileSync(process.execPath, args, { cwd: root, encoding: "utf8" });
  const terms = (title) => {
    const section = help.split("\n\n").find((each) => each.startsWith(title)) ?? "";
    return Array.from(section.matchAll(/^ {2}(\S+(?: \S+)*)/gm), ([, term]) => term);
  };
  return [
    /^Usage: (.*)/.exec(help)[1],
    ...terms("Options:").map((flag) => ["tcc", ...command, flag].join(" ")),
    ...terms("Commands:").flatMap((name) => (name === "help" ? [] : commandLines(main, name))),
  ];
}

/** All that users can rely on, one fact a line: exports, their types, and the command line. */
export function surface({ exported, declarations }) {
  const scratch = mkdtempSync(join(tmpdir(), "tcc-api-"));
  const lines = [
    ...exported.map(({ entry, kind, name }) => `${entry} exports the ${kind} ${name}`),
    ...declarations.flatMap(({ lines }) => lines),
    ...commandLines(bundleCommand(scratch)),
  ];
  rmSync(scratch, { recursive: true });
  return [...new Set<string>(lines)].sort();
}
