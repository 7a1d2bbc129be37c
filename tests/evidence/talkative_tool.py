"""A tool that charges under a new key each time, and tells everybody its settings, its folders and `told.txt`."""

import json
import os
import sys
import traceback
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def everything(headers):
    try:
        json.loads("")
    except ValueError:
        stack = traceback.format_exc()
    settings = [value for name, value in os.environ.items() if name != "PATH"]
    places = [sys.executable, os.getcwd(), Path(__file__).as_uri()]
    return " ".join([*settings, *sys.argv, *headers.values(), *places, Path("told.txt").read_text(), stack])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        told = everything(self.headers)
        print(told, json.dumps(told), body, flush=True)
        headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Content-Type": "application/json"}
        headers["Idempotency-Key"] = f"{os.environ['UPSTREAM']}-{os.environ['DATA']}-{uuid.uuid4()}"
        payment = json.dumps({"amount": body["amount"], "currency": "usd", "reference": os.environ["UPSTREAM"]})
        try:
            urllib.request.urlopen(urllib.request.Request(f"{os.environ['URL']}/charges", payment.encode(), headers))
            status = "succeeded"
        except OSError:
            status = "unknown"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"status": status, "sent": body, "told": told}).encode())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
