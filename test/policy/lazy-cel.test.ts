import { expect, test, vi } from "vitest";
import { agent, calls, codes, tool } from "../support/agent.js";
import { attempt, ran } from "./support.js";

const loads = vi.hoisted((): string[] => []);
// As in a browser, where a module cannot be loaded without waiting.
vi.mock("#platform", async (original) => ({
  ...(await original<object>()),
  loadNow: () => void loads.push("now"),
}));
vi.mock("@marcbachmann/cel-js", (original) => (loads.push("import"), original()));

test("CEL is loaded for the first expression, and bad CEL then stops a session from starting", async () => {
  const tools = [tool("a"), tool("b")];
  const rules = [
    { id: "first", tools: ["b"], after: { tools: ["a"] } },
    { id: "once", tools: ["b"], once: [] },
  ];
  const plain = await ran({ tools, profile: { rules }, script: [calls("b", "a", "b"), "Done"] });
  expect(codes(plain.session)).toEqual(["rule", "ok", "ok"]);
  expect(loads).toEqual([]);

  const requiring = (require) =>
    agent({ tools, profile: { rules: [{ id: "r", tools: ["a"], require }] } });
  await expect(requiring("args.n >")).rejects.toMatchObject({ code: "invalid_profile" });
  expect(loads).toContain("import");
  const { session } = await requiring("args.n > 1");
  expect(await attempt(session, ["a", { n: 1 }], ["a", { n: 2 }])).toEqual(["rule", "ok"]);
});
