import * as client2 from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server as Server1 } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import * as server2 from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";

const info = { name: "test", version: "1.0.0" };

const inMemory = (Client, Server) => async (prepare) => {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const server = new Server(info);
  prepare(server);
  await server.connect(far);
  return connected(new Client(info), near);
};

/** Revision 2026-07-28, with a new server for each request. `fetch` never leaves the process. */
function stateless(prepare) {
  const handler = server2.createMcpHandler(() => {
    const server = new server2.Server(info);
    prepare(server);
    return server;
  });
  const transport = new client2.StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), {
    fetch: (url, init) => handler.fetch(new Request(url, init)),
  });
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  return connected(new client2.Client(info, { versionNegotiation }), transport);
}

async function connected(client, transport) {
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

/** Each gives a real client that is connected to a real server, which `prepare` sets up. */
export const links = [
  ["version 1", inMemory(Client1, Server1)],
  ["version 2", inMemory(client2.Client, server2.Server)],
  ["version 2 over stateless HTTP", stateless],
];

/** Makes a server list `tools()` in pages and answer with `call`. Its first cursor is empty. */
export const offering =
  (tools, call, pageSize = 2) =>
  (server) => {
    const old = server instanceof Server1;
    server.registerCapabilities({ tools: {} });
    server.setRequestHandler(old ? ListToolsRequestSchema : "tools/list", ({ params }) => {
      const page = params?.cursor === undefined ? 0 : params.cursor.length + 1;
      const end = (page + 1) * pageSize;
      const more = end < tools().length && { nextCursor: "+".repeat(page) };
      return { tools: tools().slice(end - pageSize, end), ...more };
    });
    server.setRequestHandler(old ? CallToolRequestSchema : "tools/call", ({ params }, context) =>
      call(params, (context.mcpReq ?? context).signal),
    );
  };

export const text = (said) => ({ content: [{ type: "text", text: said }] });

export const callTool = (client, name, args, options) =>
  client instanceof Client1
    ? client.callTool({ name, arguments: args }, undefined, options)
    : client.callTool({ name, arguments: args }, options);

export const aborted = (signal) =>
  new Promise((resolve) => signal.addEventListener("abort", resolve));
