import { expect, test } from "./support/fixtures.js";

test("a Web Worker's results and errors come out as they do in the page", async ({ openTab }) => {
  const tab = await openTab("isolation");
  const expected = await tab.evaluate(() => window.expected);
  expect(expected.length).toBeGreaterThan(0);
  for (const [act, code] of expected) {
    const isolated = await tab.evaluate((act) => outcome("worker", act), act);
    expect(isolated.code, act).toBe(code);
    expect(isolated, act).toEqual(await tab.evaluate((act) => outcome("page", act), act));
  }
});

for (const [by, code] of [
  ["deadline", "timeout"],
  ["cancel", "outcome_unknown"],
]) {
  test(`a busy loop is ended by ${by}, and settles nothing`, async ({ openTab }) => {
    const tab = await openTab("isolation");
    const { codes, types } = await tab.evaluate((by) => interrupt(by), by);
    expect(codes).toEqual([code]);
    expect(types).not.toContain("settlement");
  });
}

test("a worker that dies or does not load is a tool_error with a cause", async ({ openTab }) => {
  const tab = await openTab("isolation");
  for (const [where, act, cause] of [
    ["worker", "close", "closed itself"],
    ["worker", "stray", "SyntaxError"],
    ["missing", "", "did not load"],
  ]) {
    expect(await tab.evaluate((args) => outcome(...args), [where, act])).toMatchObject({
      code: "tool_error",
      cause: expect.stringContaining(cause),
    });
  }
});
