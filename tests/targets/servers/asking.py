"""A server on the Python MCP SDK 2 that asks before it pays. Its arguments are quirks, and a number is its HTTP port.

With `task` it pays in a task of revision 2026-07-28, and asks from there.
"""

import asyncio
import json
import os
import sys
import uuid
from http.client import HTTPConnection, HTTPException
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from mcp.server import MCPServer
from mcp.server.extension import Extension, MethodBinding
from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.server import require_client_extension
from mcp_types import RequestParams
from pydantic import BaseModel

QUIRKS = set(sys.argv[1:])


class Confirmation(BaseModel):
    confirm: bool = False
    terms: Literal["no", "yes"]
    note: str = "none"


def charge(key, amount, currency):
    provider = HTTPConnection(urlsplit(os.environ["URL"]).netloc)
    headers = {
        "Authorization": f"Bearer {os.environ['KEY']}",
        "Content-Type": "application/json",
        "Idempotency-Key": str(uuid.uuid4() if "fresh-key" in QUIRKS else uuid.uuid5(uuid.NAMESPACE_OID, key)),
    }
    try:
        provider.request("POST", "/charges", json.dumps({"amount": amount, "currency": currency}), headers)
        status = json.load(provider.getresponse()).get("status", "unknown")
    except (OSError, HTTPException, ValueError):
        status = "unknown"
    return json.dumps({"status": status})


class TaskParams(RequestParams):
    task_id: str
    input_responses: dict[str, Any] | None = None


class Tasks(Extension):
    identifier = "io.modelcontextprotocol/tasks"

    def __init__(self):
        self.tasks, self.answers, self.running = {}, {}, {}

    def methods(self):
        return [MethodBinding(f"tasks/{name}", TaskParams, getattr(self, name)) for name in ("get", "update", "cancel")]

    async def intercept_tool_call(self, params, ctx, call_next):
        require_client_extension(ctx, self.identifier)
        name, now = str(uuid.uuid4()), "2026-01-01T00:00:00Z"
        task = {"taskId": name, "status": "working", "createdAt": now, "lastUpdatedAt": now, "ttlMs": None}
        self.tasks[name], self.answers[name] = task, asyncio.Future()
        self.running[name] = asyncio.create_task(self.work(task, params.arguments))
        return {"resultType": "task", **task}

    async def work(self, task, arguments):
        form = {"type": "object", "properties": {"confirm": {"type": "boolean"}}}
        question = {"method": "elicitation/create", "params": {"message": "Pay?", "requestedSchema": form}}
        task.update(status="input_required", inputRequests={"sure": question})
        assert (await self.answers[task["taskId"]])["sure"] == {"action": "accept", "content": {"confirm": True}}
        task.update(status="working", inputRequests={})
        text = await asyncio.to_thread(charge, **arguments)
        if "unknown" in text:
            task.update(status="failed", error={"code": -32603, "message": text})
        else:
            task.update(status="completed", result={"content": [{"type": "text", "text": text}]})

    async def get(self, ctx, params):
        require_client_extension(ctx, self.identifier)
        return dict(self.tasks[params.task_id])

    async def update(self, ctx, params):
        self.answers[params.task_id].set_result(params.input_responses)
        return {}

    async def cancel(self, ctx, params):
        self.running[params.task_id].cancel()
        self.tasks[params.task_id]["status"] = "cancelled"
        return {}


def ask(key: str, amount: int, currency: str) -> Elicit[Confirmation]:
    return Elicit(f"Pay {amount} {currency.upper()} for {key}?", Confirmation)


server = MCPServer("asking", extensions=[Tasks()] if "task" in QUIRKS else [])


@server.tool()
def pay(key: str, amount: int, currency: str, said: Annotated[ElicitationResult[Confirmation], Resolve(ask)]) -> str:
    agreed = isinstance(said, AcceptedElicitation) and said.data.confirm and said.data.terms == "yes"
    if not agreed:
        return json.dumps({"status": "stopped"})
    return charge(key, amount, currency)


@server.tool()
async def pay_on_page(key: str, amount: int, currency: str, ctx: Context) -> str:
    said = await ctx.elicit_url("Approve the payment.", "https://pay.example/approve", key)
    return charge(key, amount, currency) if said.action == "accept" else json.dumps({"status": "stopped"})


if ports := [int(word) for word in QUIRKS if word.isdigit()]:
    server.run("streamable-http", port=ports[0])
else:
    server.run()
