import { loadProfileFile } from "toolcallcontrol/node";
import { expect, test } from "vitest";
import { playTranscript, transcriptsOf } from "./replayed-model.js";
import { describeRecorded, readJsonLines, sharedPath } from "./shared.js";

describeRecorded("the retail policy", () => {
  test("rejects exactly the expected calls in the live loop", async () => {
    const { profiles } = await loadProfileFile(sharedPath("policies/retail.json"));
    const rejected = [];
    for (const transcript of transcriptsOf("retail")) {
      const { session } = await playTranscript("retail", transcript, profiles.retail);
      for (const { index, tool, status, decisions } of session.state.calls) {
        if (status === "rejected")
          rejected.push({ transcript: transcript.id, call: index, tool, rule: decisions[0].rule });
      }
    }
    expect(rejected).toEqual(readJsonLines("policies/retail-expected.jsonl"));
  });
});
