import { expect, test } from "vitest";
import { runCluster } from "./cluster.js";
import { describePostgres } from "./support.js";

const sessions = Number(process.env.CLUSTER_SESSIONS ?? 40);
const patienceMs = 100_000 + sessions * 500;

describePostgres("three servers on one PostgreSQL", () => {
  test(
    "repeat no write and lose no acknowledged event while they and the database are killed",
    { timeout: patienceMs + 30_000 },
    async () => {
      const report = await runCluster(sessions, patienceMs);
      if (process.env.CLUSTER_SESSIONS) console.log(report);
      expect(report).toMatchObject({ problems: [], kills: 4, crashes: 0 });
      expect(report.acknowledged).toBeGreaterThan(sessions * 10);
      expect(report.writes).toBeGreaterThan(sessions);
      expect(report.unknown).toBeGreaterThan(0);
    },
  );
});
