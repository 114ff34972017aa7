import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { canonical } from "../../src/core/json/canonical.js";
import { agent, tool } from "../support/agent.js";
import { describeRecorded, readJson, readJsonLines, readShared, sharedPath } from "./shared.js";

describeRecorded("recorded schemas", () => {
  test("of the BFCL calls, exactly the invalid ones are refused", async () => {
    const cases = readdirSync(sharedPath("data/tool-schemas/bfcl")).flatMap((file) =>
      readJsonLines(`data/tool-schemas/bfcl/${file}`),
    );
    const verdicts = [];
    for (const { id, tools, calls } of cases) {
      const { session } = await agent({
        tools: tools.map(({ function: { name, description, parameters } }) =>
          tool(name, { description, input: parameters }),
        ),
        profile: { repeats: "allow" },
      });
      for (const call of calls) {
        const result = await session.call(call.name, JSON.stringify(call.arguments));
        expect(result.error?.code, `${id}: ${result.error?.message}`).toBe(
          call.valid ? undefined : "invalid_input",
        );
        verdicts.push(result.ok);
      }
    }
    expect([verdicts.length, verdicts.filter((ok) => !ok).length]).toEqual([855, 11]);
  });

  test("canonical text matches the RFC 8785 vectors", () => {
    const files = readdirSync(sharedPath("data/canonical-json/input"));
    expect(files).toHaveLength(4);
    for (const file of files) {
      expect(canonical(readJson(`data/canonical-json/input/${file}`))).toBe(
        readShared(`data/canonical-json/output/${file}`),
      );
    }
  });
});
