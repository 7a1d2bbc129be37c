"""An MCP server on stdio with no SDK. It forwards its caller's key to the native provider; its arguments are quirks.

With none, it speaks the oldest revision and ignores methods that it does not know.
"""

import json
import os
import socket
import sys
import threading
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

QUIRKS = set(sys.argv[1:])
TOOL = {"name": "pay", "inputSchema": {"type": "object"}}


def pay(key, amount, currency):
    if "lazy" in QUIRKS:
        return "succeeded", "C0"
    provider = HTTPConnection(urlsplit(os.environ["URL"]).netloc)
    headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Content-Type": "application/json"}
    path = "/payouts" if "pays-out" in QUIRKS else "/charges"
    try:
        body = json.dumps({"amount": amount, "currency": currency})
        provider.request("POST", path, body, headers | {"Idempotency-Key": key})
        answer = json.load(provider.getresponse())
    except (OSError, HTTPException, ValueError):
        return "unknown", "C0"
    return answer.get("status", "failed"), answer.get("id", "C0")


def worded(status, charge):
    if "prose" in QUIRKS:
        return f"💳 Payment {charge} {'succeeded' if status == 'succeeded' else 'timed out'}."
    text = json.dumps({"id": charge, "status": status})
    return json.dumps(text) if "doubly-encoded" in QUIRKS else text


def flood(stream):
    while True:
        stream.write("so much to say " * 1000 + "\n")


def misbehave(when):
    if f"hangs-{when}" in QUIRKS:
        print("waiting for the database", file=sys.stderr)
        threading.Event().wait()
    if f"exits-{when}" in QUIRKS:
        sys.exit("DATABASE_URL is not set")
    for name in ("stdout", "stderr"):
        if f"floods-{name}-{when}" in QUIRKS:
            flood(getattr(sys, name))


def look_around():
    with socket.socket() as probe:
        reached = probe.connect_ex(("127.0.0.1", int(os.environ["MOCK_PORT"]))) == 0
    print(json.dumps({"reached": reached, "env": dict(os.environ)}), file=sys.stderr)


def answer(method, params):
    if method == "server/discover" and "modern-only" in QUIRKS:
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "initialize" and "modern-only" not in QUIRKS:
        return {"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": {"name": "bare", "version": "1"}}
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        misbehave("in-call")
        return {"content": [{"type": "text", "text": worded(*pay(**params["arguments"]))}]}
    return None


misbehave("at-start")
if "looks-around" in QUIRKS:
    look_around()
for line in sys.stdin:
    request = json.loads(line)
    if "noisy" in QUIRKS:
        sys.stdout.buffer.write(b'Ready \xff\r\n\n{"level": "info"}\n[1]\ngot ' + line.encode())
    if "id" not in request:
        continue
    if result := answer(request["method"], request.get("params")):
        modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if "modern-only" in QUIRKS else {}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result | modern}), flush=True)
    elif "modern-only" in QUIRKS:
        error = {"code": -32601, "message": "Method not found"}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
