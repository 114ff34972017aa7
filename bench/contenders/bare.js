// The floor: parse the arguments, run the tool, and chain one line a step with SHA-256.
import { hash, randomUUID } from "node:crypto";
import { open } from "node:fs/promises";
import { writeSync } from "node:fs";
import { join } from "node:path";
import { input, nextCall, runTool } from "../workload.js";

export const setUp =
  ({ folder }) =>
  async () => {
    const file = folder && (await open(join(folder, randomUUID()), "a"));
    const lines = [];
    let prev = "";
    for (let call = nextCall(); call; call = nextCall()) {
      const line = JSON.stringify({
        prev,
        call,
        output: await Promise.resolve(runTool(input.parse(JSON.parse(call.args)))),
      });
      prev = hash("sha256", line);
      if (file) {
        writeSync(file.fd, `${line}\n`);
        await file.datasync();
      } else lines.push(line);
    }
    await file?.close();
  };
