import { expect, test } from "vitest";
import { calls, codes, never, runnerFor, tool } from "../support/agent.js";
import { ASK, eventually, mortal } from "./support.js";

test("recover resumes each run whose driver has died, once, and leaves the rest alone", async () => {
  const { store, log, die } = mortal();
  const tools = [tool("hangs", { run: never }), tool("refund")];
  const shared = { tools, profile: { rules: [ASK] } };
  const replies = {
    dead: calls("hangs"),
    live: calls("hangs"),
    asking: calls("refund"),
    failed: new Error("Down"),
    done: "Done.",
  };
  const script = ({ state }) => replies[state.id];
  const [doomed, living] = [log, store].map(
    (each) => runnerFor({ ...shared, script, log: each }).runner,
  );
  for (const id of ["asking", "failed", "done"])
    await (await doomed.createSession({ id })).send("Go");
  void (await doomed.createSession({ id: "dead" })).send("Go");
  const live = await living.createSession({ id: "live" });
  void live.send("Go");
  await eventually(() => expect(tools[0].runs).toHaveLength(2));
  await store.append("damaged", [{ seq: 0, at: 0, prev: null, hash: "x", line: "{" }]);
  await die();

  const heirs = [1, 2].map(() =>
    runnerFor({ ...shared, log: store, script: () => "Please check." }),
  );
  const reports = await Promise.all(heirs.map(({ runner }) => runner.recover()));
  expect(reports.flatMap(({ resumed }) => resumed)).toEqual(["dead"]);
  expect(reports[0].failed).toMatchObject([{ id: "damaged", error: { code: "corrupt_log" } }]);
  const session = await heirs[0].runner.openSession("dead");
  expect([session.state.status, codes(session)]).toEqual(["done", ["outcome_unknown"]]);
  expect([
    heirs[0].proposer.requestCount + heirs[1].proposer.requestCount,
    tools[0].runs.length,
  ]).toEqual([1, 2]);
  expect((await heirs[0].runner.recover()).resumed).toEqual([]);
  await live.cancel();
});
