"""What the small tool and the small app share. No flaw is here: each one's first argument names its own."""

import json
import os
import sqlite3
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

FLAW = sys.argv[1]


@contextmanager
def database(begin="begin immediate"):
    with closing(sqlite3.connect(os.environ["DB"], timeout=10, isolation_level=None)) as db:
        db.execute("pragma synchronous = off")
        db.execute(begin)
        yield db
        db.commit()


def provider(path, form=None, key=None, account=None):
    """The status and the body, or 0 if no whole answer came."""
    headers = {"Authorization": f"Bearer {account or os.environ['KEY']}"} | ({"Idempotency-Key": key} if key else {})
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    with closing(HTTPConnection(os.environ["URL"].removeprefix("http://"), timeout=20)) as connection:
        try:
            connection.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
            answer = connection.getresponse()
            return answer.status, json.load(answer)
        except (OSError, HTTPException, ValueError):
            return 0, {}


def serve(handle):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                status, text = handle(self.path, body, self.headers)
            except sqlite3.Error as error:
                status, text = 500, str(error)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
