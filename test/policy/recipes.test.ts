import { readFileSync } from "node:fs";
import { loadProfileBundle } from "toolcallcontrol";
import { expect, test } from "vitest";
import { agent, tool } from "../support/agent.js";
import { attempt } from "./support.js";

const page = readFileSync(new URL("../../docs/recipes.md", import.meta.url), "utf8");
const recipes = page
  .split(/^## /m)
  .slice(1)
  .map((text) => [text.split("\n")[0]!, text] as const);

const tools = [
  tool("get_order", {
    tags: ["read"],
    effect: "read",
    run: ({ orderId }) =>
      orderId === "17" ? { status: "delivered", total: 120 } : { status: "pending" },
  }),
  tool("update_order", { tags: ["edit"] }),
  tool("edit_file", { tags: ["edit"] }),
  tool("refund", { tags: ["money"] }),
  tool("run_tests", { tags: ["test"], run: ({ suite }) => ({ passed: suite !== "broken" }) }),
  tool("read_web", { tags: ["untrusted"] }),
  tool("send_email", { tags: ["outbound"] }),
];

test.each(recipes)("%s", async (_, text) => {
  const profile = loadProfileBundle(/```json\n(.*?)```/s.exec(text)![1]!).profiles.default;
  const context = JSON.parse(/the context `(.*?)`/.exec(text)?.[1] ?? "{}");
  const { session } = await agent({ tools, profile, script: () => "Done", session: { context } });
  const rows = [...text.matchAll(/^\| `(\w+) ?(.*?)` +\| `(\w+)` +\|$/gm)];
  expect(rows).toHaveLength(text.match(/^\|/gm)!.length - 2);

  for (const [row, name, args, expected] of rows) {
    const [code] =
      name === "finish"
        ? [(await session.send("Finish")).error?.code ?? "ok"]
        : await attempt(session, [name, JSON.parse(args!)]);
    expect(code, row).toBe(expected);
  }
});
