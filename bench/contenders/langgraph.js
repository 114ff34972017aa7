// With a folder: SQLite checkpoints of message deltas, written before each next step.
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesDeltaValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { input, NAMES, nextCall, runTool } from "../workload.js";

const tools = NAMES.map((name) => tool(runTool, { name, description: name, schema: input }));

function model() {
  const call = nextCall();
  const tool_calls = call ? [{ id: call.id, name: call.name, args: JSON.parse(call.args) }] : [];
  return { messages: [new AIMessage({ content: call ? "" : "Done.", tool_calls })] };
}

export function setUp({ folder }) {
  const graph = new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
    .addNode("model", model)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile({
      checkpointer: folder && SqliteSaver.fromConnString(join(folder, "checkpoints.db")),
    });
  return () =>
    graph.invoke(
      { messages: [{ role: "user", content: "Go" }] },
      { recursionLimit: 1e6, durability: "sync", configurable: { thread_id: randomUUID() } },
    );
}
