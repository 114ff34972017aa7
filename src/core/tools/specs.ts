import { sha256 } from "#platform";
import type { JsonObject } from "../json/json.js";
import { fence } from "../model/fence.js";
import { toolRef, type ToolManifest, type ToolSpec } from "../model/manifest.js";

/** What a tool is called among `tools`: its id, or `id@version` if that is needed to tell. */
export function nameAmong(tool: ToolManifest, tools: readonly ToolManifest[]): string {
  return tools.some((other) => other.id === tool.id && other.version !== tool.version)
    ? toolRef(tool)
    : tool.id;
}

/** A tool as a model is shown it. */
export function specOf(tool: ToolManifest, name: string): ToolSpec {
  const examples = tool.examples?.map((example) => `\n- ${JSON.stringify(example)}`).join("");
  const description = examples ? `${tool.description}\n\nExamples:${examples}` : tool.description;
  return { name, description: fence(tool.origin, description), inputSchema: tool.inputSchema };
}

/** A name that every provider accepts. It depends on the real name alone, so it never shifts. */
export function wireName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, 55)}_${sha256(name).slice(0, 8)}`;
}

/** A tool's declaration in each format that `registry.specs` offers. */
export interface Declarations {
  anthropic: { name: string; description: string; input_schema: JsonObject & { type: "object" } };
  openai: {
    type: "function";
    function: { name: string; description: string; parameters: JsonObject };
  };
  mcp: {
    name: string;
    description: string;
    inputSchema: JsonObject & { type: "object" };
    annotations: { readOnlyHint: boolean; idempotentHint: boolean };
  };
}

export function declare(
  tool: ToolManifest,
  name: string,
  format: keyof Declarations,
): Declarations[keyof Declarations] {
  const { description } = specOf(tool, name);
  const schema = tool.inputSchema as JsonObject & { type: "object" };
  switch (format) {
    case "anthropic":
      return { name: wireName(name), description, input_schema: schema };
    case "openai":
      return {
        type: "function",
        function: { name: wireName(name), description, parameters: schema },
      };
    case "mcp":
      return {
        name: name === tool.id ? name : wireName(name),
        description,
        inputSchema: schema,
        annotations: {
          readOnlyHint: tool.effect === "read",
          idempotentHint: tool.effect !== "write",
        },
      };
  }
}

const tables = new WeakMap<readonly ToolManifest[], Map<string, ToolManifest | null>>();

/**
 * Finds a tool by its id, by `id@version`, or by the wire name of either, so that a host can pass
 * on the name that a model used. Null means that the id has several versions.
 */
export function findTool(
  tools: readonly ToolManifest[],
  name: string,
): ToolManifest | null | undefined {
  let table = tables.get(tools);
  if (!table) {
    tables.set(tools, (table = new Map<string, ToolManifest | null>()));
    for (const tool of tools)
      table.set(tool.id, table.has(tool.id) ? null : tool).set(toolRef(tool), tool);
    for (const [real, tool] of Array.from(table)) {
      if (tool && !table.has(wireName(real))) table.set(wireName(real), tool);
    }
  }
  return table.get(name);
}
