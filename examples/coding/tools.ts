import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defineTool, ToolCallError } from "toolcallcontrol";
import { z } from "zod";

/** Tools that really read, write and test the files of one flat folder. */
export function codingTools(folder: string) {
  const path = z.string().regex(/^[\w-]+(\.test)?\.js$/, "Give a file name such as sum.js");
  return [
    defineTool({
      id: "read_file",
      description: "Read a file of the project",
      venue: "server",
      effect: "read",
      tags: ["read"],
      input: z.object({ path }),
      run: (args) =>
        readFile(join(folder, args.path), "utf8").catch(() => {
          throw new ToolCallError("not_found", `There is no file ${args.path}.`);
        }),
    }),
    defineTool({
      id: "write_file",
      description: "Create or replace a file of the project",
      venue: "server",
      effect: "idempotent",
      tags: ["edit"],
      input: z.object({ path, text: z.string() }),
      run: (args) => writeFile(join(folder, args.path), args.text).then(() => "Written."),
    }),
    defineTool({
      id: "run_tests",
      description: "Run the project's tests",
      venue: "server",
      effect: "read",
      tags: ["test"],
      input: z.object({}),
      output: z.object({ passed: z.boolean(), report: z.string() }),
      run: (_, { signal }) =>
        new Promise<{ passed: boolean; report: string }>((resolve) => {
          execFile(
            process.execPath,
            ["--test"],
            { cwd: folder, signal, env: {} },
            (error, stdout) => resolve({ passed: !error, report: stdout.slice(-2000) }),
          );
        }),
    }),
  ];
}
