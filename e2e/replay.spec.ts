import { assertReplays } from "../test/support/replays.js";
import { expect, test } from "./support/fixtures.js";

test("what a closed tab wrote is replayed, and a forged decision would be caught", async ({
  openTab,
  pageLogs,
}) => {
  const tab = await openTab("lazy");
  await tab.evaluate(() => callTwiceUnder({ require: "args.n > 1" }));
  await tab.close();
  const decisions = () => pageLogs().flatMap((log) => log.filter((e) => e.type === "decision"));
  await expect.poll(() => decisions().map(({ verdict }) => verdict)).toEqual(["reject", "allow"]);

  const forged = JSON.parse(JSON.stringify(pageLogs()).replace('"reject"', '"allow"'));
  await expect(assertReplays(forged)).rejects.toThrow("diverges in its decision");
});
