import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("`params` takes an interface or a literal, and no parameter that the proposer owns", () => {
  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", "test/providers/types"], {
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
