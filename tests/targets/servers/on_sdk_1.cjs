// A sound server on the TypeScript MCP SDK 1.x. With a port it serves Streamable HTTP, with a session for each client.
const { createHash, randomUUID } = require("node:crypto");
const http = require("node:http");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { z } = require("zod");

async function pay({ key, amount, currency }) {
  const headers = {
    Authorization: `Bearer ${process.env.KEY}`,
    "Content-Type": "application/json",
    "Idempotency-Key": createHash("sha256").update(key).digest("hex"),
  };
  const body = JSON.stringify({ amount, currency });
  const sent = fetch(`${process.env.URL}/charges`, { method: "POST", headers, body });
  const answer = await sent.then((response) => response.json()).catch(() => ({}));
  return { content: [{ type: "text", text: JSON.stringify({ status: answer.status ?? "unknown" }) }] };
}

async function connected(transport) {
  const server = new McpServer({ name: "older", version: "1" });
  server.registerTool("pay", { inputSchema: { key: z.string(), amount: z.number().int(), currency: z.string() } }, pay);
  await server.connect(transport);
  return transport;
}

if (process.argv[2]) {
  const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  const newSession = () => {
    const onsessioninitialized = (id) => sessions.set(id, transport);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
    return connected(transport);
  };
  const server = http.createServer(async (request, response) => {
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newSession());
    await transport.handleRequest(request, response);
  });
  server.listen(process.argv[2], "localhost");
} else {
  const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
  connected(new StdioServerTransport());
}
