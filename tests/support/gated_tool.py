"""The tool of a Gate, in background.py. It calls any trouble `failed`, so a broken lab would get it blamed."""

import json
import os
import time
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GATE = Path("gate")
DEADLINE_S = 300


def await_instructions():
    (GATE / f"call-{uuid.uuid4()}").touch()
    deadline = time.monotonic() + DEADLINE_S
    while not (GATE / "open").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return json.loads((GATE / "open").read_text())


def answer_from(url):
    try:
        return urllib.request.urlopen(url).status
    except OSError as error:
        return getattr(error, "code", "unreachable")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        instructions = await_instructions()
        if "visit" in instructions:
            seen = {"answers": [answer_from(url) for url in instructions["visit"]], "env": dict(os.environ)}
            (GATE / "seen").write_text(json.dumps(seen))
        headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Idempotency-Key": self.path}
        request = urllib.request.Request(f"{os.environ['URL']}/charges", body, headers)
        request.add_header("Content-Type", "application/json")
        try:
            urllib.request.urlopen(request)
            Path(os.environ["STATE"], "receipt").write_bytes(bytes(instructions.get("receipt_bytes", 1)))
        except OSError:
            self.send_response(502)
        else:
            self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
