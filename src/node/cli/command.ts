import { Command } from "commander";

interface About {
  /** One line for the list of commands. */
  readonly summary: string;
  readonly description: string;
  /** Command lines, by what they are for. */
  readonly examples: Readonly<Record<string, string>>;
  /** What exit code 1 means, if the command has findings. */
  readonly finding?: string;
}

export function examplesOf(examples: About["examples"]): string {
  const each = Object.entries(examples).map(([why, line]) => `  # ${why}\n  ${line}\n`);
  return `\nExamples:\n${each.join("\n")}`;
}

/** A subcommand with `--json`, and with examples and exit codes in its help. */
export function command(name: string, { summary, description, examples, finding }: About): Command {
  const codes = ["0  fine", finding && `1  ${finding}`, "2  misuse, or input that cannot be read"];
  return new Command(name)
    .summary(summary)
    .description(description)
    .option("--json", "print JSON Lines: one object a line")
    .addHelpText(
      "after",
      `${examplesOf(examples)}\nExit codes:\n  ${codes.filter(Boolean).join("\n  ")}`,
    );
}
