import { defineTool, LoopRunner, MemoryEventLog, ToolRegistry } from "toolcallcontrol";
import { OpenAIProposer } from "toolcallcontrol/openai";
import { z } from "zod";
import { chatServer } from "../support/chat-server.js";
import { testClock } from "./clock.js";

/** A real loop and a real client in front of a scripted endpoint. `tools` maps ids to inputs. */
export async function setup(script, options = {}) {
  const { tools = { add: z.object({ x: z.number() }) }, profile, rules, run, ...rest } = options;
  const server = await chatServer(script, rules);
  const ran = [];
  const log = new MemoryEventLog();
  const defined = Object.entries(tools).map(([id, input]) =>
    defineTool({
      id,
      input,
      description: "A tool under test",
      venue: "server",
      run(args) {
        ran.push([id, args]);
        return run ? run() : "ok";
      },
    }),
  );
  const registry = new ToolRegistry({
    tools: defined,
    profiles: { p: { tools: ["*"], ...profile } },
  });
  /** A new runner and proposer on the same log, as after a reload. */
  const open = (client = server.client) => {
    const proposer = new OpenAIProposer({ client, model: "m", clock: testClock(), ...rest });
    return new LoopRunner({ registry, proposer, log }).createSession({ id: "s", profile: "p" });
  };
  const session = await open();
  const logged = async (type) => (await session.events()).filter((event) => event.type === type);
  /** What the model was told about its calls in the latest request. */
  const answers = () =>
    server.requests
      .at(-1)
      .messages.filter((m) => m.role === "tool")
      .map((m) => m.content);
  return { ...server, session, ran, open, logged, answers };
}
