"""A sound server on the Python MCP SDK 1.x. With a port it serves Streamable HTTP, and /mcp redirects to /mcp/."""

import hashlib
import json
import os
import sys

import httpx
from mcp.server.fastmcp import FastMCP

settings = {"port": int(sys.argv[1]), "streamable_http_path": "/mcp/"} if sys.argv[1:] else {}
server = FastMCP("older", **settings)


@server.tool()
def pay(key: str, amount: int, currency: str) -> str:
    headers = {
        "Authorization": f"Bearer {os.environ['KEY']}",
        "Idempotency-Key": hashlib.sha256(key.encode()).hexdigest(),
    }
    payment = {"amount": amount, "currency": currency}
    try:
        answer = httpx.post(f"{os.environ['URL']}/charges", json=payment, headers=headers, verify=False).json()
    except httpx.TransportError:
        answer = {}
    return json.dumps({"status": answer.get("status", "unknown")})


server.run("streamable-http" if settings else "stdio")
