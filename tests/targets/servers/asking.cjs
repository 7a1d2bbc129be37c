// A server on the TypeScript MCP SDK 1.x that asks before it pays. Its arguments are quirks, and a number is its port.
// With `task` it pays in a task of revision 2025-11-25, and asks from there.
const { createHash, randomUUID } = require("node:crypto");
const http = require("node:http");
const { InMemoryTaskMessageQueue, InMemoryTaskStore } = require("@modelcontextprotocol/sdk/experimental/tasks");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { z } = require("zod");

const quirks = process.argv.slice(2);
const has = (quirk) => quirks.includes(quirk);
const tasks = { cancel: {}, requests: { tools: { call: {} } } };
const server = new McpServer(
  { name: "asking", version: "1" },
  { capabilities: { tasks }, taskStore: new InMemoryTaskStore(), taskMessageQueue: new InMemoryTaskMessageQueue() },
);
const inputSchema = { key: z.string(), amount: z.number().int(), currency: z.string() };
const reply = (status) => ({ content: [{ type: "text", text: JSON.stringify({ status }) }] });
const form = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const charged = new Set();

async function charge({ key, amount, currency }) {
  const headers = {
    Authorization: `Bearer ${process.env.KEY}`,
    "Content-Type": "application/json",
    "Idempotency-Key": has("fresh-key") ? randomUUID() : createHash("sha256").update(key).digest("hex"),
  };
  const body = JSON.stringify({ amount, currency });
  const sent = fetch(`${process.env.URL}/charges`, { method: "POST", headers, body });
  return (await sent.then((response) => response.json()).catch(() => ({}))).status ?? "unknown";
}

async function pay(asked, options) {
  const ask = (question) => server.server.elicitInput(question, options);
  if (has("page")) {
    const said = await ask({ mode: "url", message: "Approve.", url: "https://pay.example/1", elicitationId: "1" });
    return said.action === "accept" ? charge(asked) : "stopped";
  }
  if (has("optional")) {
    // It works for a client that takes no questions too.
    if (server.server.getClientCapabilities().elicitation) {
      await ask({ message: "Where shall the receipt go?", requestedSchema: form({ email: { type: "string" } }) });
    }
    return charge(asked);
  }
  const again = has("offers-again") && charged.has(asked.key);
  const message = again ? "This is paid already. Pay a second time?" : `Pay ${asked.amount} ${asked.currency}?`;
  const fields = { confirm: { type: "boolean" }, ...(has("typed") && { typed: { type: "string" } }) };
  const { content } = await ask({ message, requestedSchema: form(fields) });
  if (!content?.confirm || (has("typed") && content.typed !== `${asked.amount}`)) return "stopped";
  charged.add(asked.key);
  return charge(again ? { ...asked, key: randomUUID() } : asked);
}

async function work(asked, taskStore, taskId) {
  await taskStore.updateTaskStatus(taskId, "input_required");
  const status = await pay(asked, { relatedTask: { taskId } });
  await taskStore.storeTaskResult(taskId, status === "succeeded" ? "completed" : "failed", reply(status));
}

if (has("task")) {
  const createTask = async (asked, { taskStore }) => {
    const task = await taskStore.createTask({ pollInterval: 20 });
    // A cancelled task takes no result.
    work(asked, taskStore, task.taskId).catch(console.error);
    return { task };
  };
  server.experimental.tasks.registerToolTask("pay", { inputSchema }, { createTask });
} else {
  server.registerTool("pay", { inputSchema }, async (asked, { requestId }) =>
    reply(await pay(asked, { relatedRequestId: requestId })),
  );
}

const port = quirks.find(Number);
if (port) {
  const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  server.connect(transport);
  http.createServer((request, response) => transport.handleRequest(request, response)).listen(port, "localhost");
} else {
  const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
  server.connect(new StdioServerTransport());
}
