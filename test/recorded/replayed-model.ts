import { defineTool, LoopRunner, ToolCallError, ToolRegistry } from "toolcallcontrol";
import { readJson, readJsonLines } from "./shared.js";

export const transcriptsOf = (domain) =>
  readJsonLines(`data/transcripts/${domain}/transcripts.jsonl`);

/** Runs a transcript through the live loop, with its recorded replies as model and tools. */
export async function playTranscript(domain, { id, messages }, profile, log) {
  const ran = [];
  let at = 0;
  const run = (name) => (args) => {
    ran.push({ name, args });
    const { content } = messages[at + 1];
    if (content.startsWith("Error")) throw new ToolCallError("refused", content);
    return /^[[{]/.test(content) ? JSON.parse(content) : content;
  };
  const tools = readJson(`data/transcripts/${domain}/tools.json`).map(
    ({ function: { name, description, parameters } }) =>
      defineTool({ id: name, description, input: parameters, venue: "server", run: run(name) }),
  );
  const recordedModel = {
    propose() {
      at += messages[at + 1]?.role === "tool" ? 2 : 1;
      const reply = messages[at];
      if (reply?.role !== "assistant") return (at--, { text: "(The recording ends here.)" });
      const calls = reply.tool_calls?.map((call) => ({
        tool: call.function.name,
        args: call.function.arguments,
      }));
      return { text: reply.content ?? undefined, calls };
    },
  };
  const runner = new LoopRunner({
    registry: new ToolRegistry({ tools, profiles: { profile } }),
    proposer: recordedModel,
    log,
  });
  const session = await runner.createSession({ id, instructions: messages[0].content });
  const results = [];
  while (++at < messages.length) results.push(await session.send(messages[at].content));
  return { session, ran, results };
}
