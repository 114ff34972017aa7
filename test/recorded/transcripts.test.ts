import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fold } from "toolcallcontrol";
import { FileEventLog } from "toolcallcontrol/node";
import { expect, onTestFinished, test } from "vitest";
import { readChain } from "../../src/core/log/chain.js";
import { playTranscript, transcriptsOf } from "./replayed-model.js";
import { describeRecorded } from "./shared.js";

describeRecorded("recorded transcripts", () => {
  test("all run through the loop and the file log", async () => {
    const folder = mkdtempSync(join(tmpdir(), "tcc-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const refused = [];
    let [sessions, total] = [0, 0];
    for (const domain of ["airline", "retail"]) {
      for (const transcript of transcriptsOf(domain)) {
        const { id, messages } = transcript;
        const { session, ran, results } = await playTranscript(
          domain,
          transcript,
          { tools: ["*"], repeats: "allow" },
          new FileEventLog(folder),
        );
        const recorded = messages.flatMap((message) => message.tool_calls ?? []);
        const { calls } = session.state;
        expect(calls, id).toHaveLength(recorded.length);
        expect(ran, id).toEqual(
          recorded
            .filter((_, i) => calls[i].status !== "rejected")
            .map(({ function: call }) => ({ name: call.name, args: JSON.parse(call.arguments) })),
        );
        expect(
          results.filter(({ status }) => status !== "done"),
          id,
        ).toEqual([]);
        expect(fold(readChain(id, await new FileEventLog(folder).read(id))), id).toEqual(
          session.state,
        );
        refused.push(
          ...calls
            .filter(({ status }) => status === "rejected")
            .map(({ answer }) => ({ id, ...answer.error })),
        );
        sessions++;
        total += calls.length;
      }
    }
    expect([sessions, total]).toEqual([180, 1146]);
    expect(refused).toEqual([
      {
        id: "airline-5-1",
        code: "invalid_input",
        message: expect.stringContaining("is not a declared key"),
      },
    ]);
  });
});
