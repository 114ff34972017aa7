import { expect, test } from "./support/fixtures.js";

test("a connection closed between two appends is reopened", async ({ openTab }) => {
  const tab = await openTab("store");
  const stored = await tab.evaluate(async () => {
    const [first, second] = chain("a", 2);
    let connection;
    intercept(IDBDatabase.prototype, "transaction", (begin, db) => ((connection = db), begin()));
    await log.append("a", [first]);
    connection.close();
    await log.append("a", [second]);
    return log.read("a");
  });
  expect(stored).toHaveLength(2);
});

test("an append whose acknowledgement was lost is stored once", async ({ openTab }) => {
  const tab = await openTab("store");
  const result = await tab.evaluate(async () => {
    await log.list();
    const restore = intercept(IDBTransaction.prototype, "commit", (commit, tx) => {
      restore();
      commit();
      tx.dispatchEvent(new Event("abort"));
    });
    return [await outcome(log.append("a", chain("a", 2))), (await log.read("a")).length];
  });
  expect(result).toEqual(["ok", 2]);
});

test("a retry does not mistake a rival's identical lines for its own", async ({ openTab }) => {
  const tab = await openTab("store");
  const results = await tab.evaluate(async () => {
    const peer = new IndexedDbEventLog();
    await Promise.all([log.list(), peer.list()]);
    const restore = intercept(IDBTransaction.prototype, "commit", (_, tx) => {
      restore();
      tx.abort();
    });
    return Promise.all([log, peer].map((on) => outcome(on.append("a", chain("a", 1)))));
  });
  expect(results).toEqual([expect.stringMatching(/^conflict/), "ok"]);
});

test("requests that succeed count for nothing if every commit aborts", async ({ openTab }) => {
  const tab = await openTab("store");
  const result = await tab.evaluate(async () => {
    let attempts = 0;
    const restore = intercept(IDBTransaction.prototype, "commit", (_, tx) => {
      attempts++;
      tx.abort();
    });
    const failed = await outcome(log.append("a", chain("a", 1)));
    restore();
    return { failed, attempts, stored: await log.read("a") };
  });
  expect(result).toEqual({
    failed: expect.stringMatching(/^storage_error/),
    attempts: 4,
    stored: [],
  });
});

test("after the site's data is cleared, the old chain is not continued", async ({
  context,
  openTab,
  site,
}) => {
  const tab = await openTab("store");
  await tab.evaluate(() => log.append("a", chain("a", 1)));
  const cdp = await context.newCDPSession(tab);
  await cdp.send("Storage.clearDataForOrigin", { origin: site.origin, storageTypes: "indexeddb" });
  const append = (from) =>
    tab.evaluate((n) => outcome(log.append("a", chain("a", 2).slice(n))), from);
  const flush = () => tab.evaluate(() => outcome(log.flush("a", chain("a", 1)[0])));
  expect(await flush()).toMatch(/^storage_error: .*lost/);
  expect(await append(1)).toMatch(/^conflict/);
  expect(await append(0)).toBe("ok");
  expect(await flush()).toBe("ok");
});

test("a full quota is storage_full, and deleting makes room", async ({
  context,
  openTab,
  site,
}) => {
  const tab = await openTab("store");
  const cdp = await context.newCDPSession(tab);
  await cdp.send("Storage.overrideQuotaForOrigin", { origin: site.origin, quotaSize: 1_000_000 });
  const result = await tab.evaluate(async () => {
    // Random, since the browser compresses what it stores.
    const noise = Array.from({ length: 3000 }, () => crypto.randomUUID()).join("");
    const records = chain("a", 40, noise);
    let acknowledged = 0;
    let failed = "ok";
    while (failed === "ok" && acknowledged < records.length) {
      failed = await outcome(log.append("a", [records[acknowledged]], { flush: true }));
      if (failed === "ok") acknowledged++;
    }
    const stored = (await log.read("a")).length;
    await log.delete("a");
    return { failed, acknowledged, stored };
  });
  expect(result.failed).toMatch(/^storage_full: .*Delete old sessions/);
  expect(result.acknowledged).toBeGreaterThan(0);
  expect(result.stored).toBe(result.acknowledged);
  await expect.poll(() => tab.evaluate(() => outcome(log.append("b", chain("b", 1))))).toBe("ok");
});

test("an upgrade in another tab goes through, and the log says to reload", async ({ openTab }) => {
  const [tab, other] = [await openTab("store"), await openTab("store")];
  await tab.evaluate(() => log.append("a", chain("a", 1)));
  const upgrade = await other.evaluate(
    () =>
      new Promise((resolve) => {
        const request = indexedDB.open("toolcallcontrol", 2);
        request.onsuccess = request.onblocked = (event) => resolve(event.type);
      }),
  );
  expect(upgrade).toBe("success");
  expect(await tab.evaluate(() => outcome(log.read("a")))).toMatch(
    /^storage_error: .*Reload this page/,
  );
});

test("a blocked open times out, and works once the block is gone", async ({ openTab }) => {
  const tab = await openTab("store");
  await tab.clock.install();
  await tab.evaluate(async () => {
    const request = indexedDB.open("toolcallcontrol", 1);
    await new Promise((resolve) => (request.onsuccess = resolve));
    window.blocker = request.result;
    await new Promise(
      (resolve) => (indexedDB.deleteDatabase("toolcallcontrol").onblocked = resolve),
    );
    window.reading = outcome(log.read("a"));
  });
  await tab.clock.fastForward(10_000);
  expect(await tab.evaluate(() => reading)).toMatch(/^storage_error: .*other tabs/);
  await tab.evaluate(() => blocker.close());
  expect(await tab.evaluate(() => outcome(log.append("a", chain("a", 1))))).toBe("ok");
});

test("a database that holds other data is named as the cause", async ({ openTab }) => {
  const tab = await openTab("store");
  const failed = await tab.evaluate(() => {
    indexedDB.open("shop", 1);
    return outcome(new IndexedDbEventLog({ name: "shop" }).list());
  });
  expect(failed).toMatch(/^storage_error: .*"shop".*another name/);
});
