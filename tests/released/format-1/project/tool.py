"""A payment tool with no dependencies: python tool.py [fresh-key] [queues]

It speaks MCP on stdio, or with PORT both MCP at /rpc and plain HTTP. It forwards its caller's key, unless it is told
`fresh-key`. With `queues` it replies first and charges afterwards.
"""

import hashlib
import json
import os
import sqlite3
import sys
import threading
import uuid
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

STRIPE = os.environ.get("DIALECT") == "stripe"
SAID_AFTER = {400: "failed", 401: "failed", 402: "failed", 404: "failed"}
# Long enough for the reply to reach the caller first.
QUEUE_DELAY_S = 0.3
PRINTING = threading.Lock()


def ask_provider(method, path, call, body=None):
    headers = {"Authorization": f"Bearer {call.get('api_key', os.environ['KEY'])}"}
    if body:
        headers["Idempotency-Key"] = uuid.uuid4().hex if "fresh-key" in sys.argv else reference(call)
        headers["Content-Type"] = "application/x-www-form-urlencoded" if STRIPE else "application/json"
        body = urlencode(body) if STRIPE else json.dumps(body)
    provider = HTTPConnection(urlsplit(os.environ["URL"]).netloc, timeout=30)
    try:
        provider.request(method, path, body, headers)
        answer = provider.getresponse()
        return answer.status, json.load(answer)
    except (OSError, HTTPException, ValueError):
        return None, {}
    finally:
        provider.close()


def reference(call):
    return hashlib.sha256(call["key"].encode()).hexdigest()


def move(path, call, **body):
    if type(call["amount"]) is not int:
        return "failed"
    status, answer = ask_provider("POST", path, call, {"amount": call["amount"], **body})
    error = answer.get("error", {})
    if error.get("code") == "IDEMPOTENCY_CONFLICT" or error.get("type") == "idempotency_error":
        return "conflict"
    if status not in (200, 201):
        return SAID_AFTER.get(status, "unknown")
    if answer["status"] in ("processing", "pending"):
        # A replay repeats the first answer, so only the object itself can tell that it has gone through.
        answer = ask_provider("GET", f"{path}/{answer['id']}", call)[1]
    return {"succeeded": "succeeded", "failed": "failed"}.get(answer.get("status"), "pending")


def charge(call):
    if STRIPE:
        return move("/v1/payment_intents", call, currency=call["currency"], payment_method=call["card"], confirm="true")
    return move("/charges", call, currency=call["currency"])


def refund(call):
    if STRIPE:
        return move("/v1/refunds", call, payment_intent=call["payment"])
    return move("/refunds", call, charge=call["payment"])


def lookup(call):
    status, answer = ask_provider("GET", f"/charges?key={reference(call)}", call)
    if status != 200:
        return "unknown"
    seen = {each["status"] for each in answer["data"]}
    return "found" if "succeeded" in seen else "pending" if "processing" in seen else "not_found"


def change_jobs(statement):
    with closing(sqlite3.connect(os.environ["DB"], timeout=30)) as db, db:
        db.execute(statement)


def queue_charge(call):
    def work():
        charge(call)
        change_jobs("delete from jobs where rowid = (select min(rowid) from jobs)")

    change_jobs("insert into jobs values (1)")
    threading.Timer(QUEUE_DELAY_S, work).start()
    return "pending"


TOOLS = {"charge": charge, "refund": refund, "lookup": lookup}
if "queues" in sys.argv:
    change_jobs("create table if not exists jobs (job)")
    TOOLS["charge"] = queue_charge


def answer_rpc(request):
    reply, params = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"name": "tool", "version": "1"}
        return reply | {"result": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": about}}
    if request["method"] == "tools/list":
        return reply | {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
    if request["method"] == "tools/call":
        said = TOOLS[params["name"]](params["arguments"])
        content = [{"type": "text", "text": json.dumps({"status": said})}]
        return reply | {"result": {"content": content, "isError": said == "failed"}}
    return reply | {"error": {"code": -32601, "message": "Method not found"}}


def print_answer(request):
    line = json.dumps(answer_rpc(request))
    with PRINTING:
        print(line, flush=True)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/lookup":
            self.answer(200, {"status": lookup(dict(parse_qsl(url.query)))})
        else:
            self.answer(200 if url.path == "/health" else 405)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["X-Caller"] != "paylab":
            self.answer(403)
        elif self.path != "/rpc":
            said = TOOLS[self.path[1:]](request | {"key": self.headers["X-Key"]})
            self.answer(409 if said == "conflict" else 200, {"status": said})
        elif "id" in request:
            self.answer(200, answer_rpc(request))
        else:
            self.answer(202)

    def answer(self, status, document=None):
        body = json.dumps(document).encode() if document else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A caller that hangs up is part of the scenarios."""


if "PORT" in os.environ:
    Server((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        threading.Thread(target=print_answer, args=[message], daemon=True).start()
