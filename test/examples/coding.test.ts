import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("the coding agent cannot finish until tests pass after its last edit", () => {
  const output = execFileSync(process.execPath, ["--import", "tsx", "examples/coding/main.ts"], {
    encoding: "utf8",
  });
  const [, bug, write] = output
    .split("\n\n")
    .map((part) => part.match(/\w+_profile|(?<=\[)[\w-]+|(?<=allow  )".*|done$/gm));
  expect(bug).toEqual([
    "bug_profile",
    "tested",
    "tested",
    "keep-tests",
    '"Fixed, and the tests pass."',
    "done",
  ]);
  expect(write).toEqual(["write_profile", "tested", '"Added, and the tests pass."', "done"]);
});
