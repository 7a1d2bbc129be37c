"""A tool that charges twice, gives away every secret that it has, and answers in markup."""

import json
import os
import urllib.parse
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRETS = [os.environ[name] for name in ("PLAIN", "SIGNING_SECRET", "DATABASE", "KEY")]
PERSONAL = "4242 4242 4242 4242 planted.person@example.com"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        told = f"{' '.join(SECRETS)} {PERSONAL}"
        print(self.headers, told, json.dumps(told), urllib.parse.quote_plus(SECRETS[0]), flush=True)
        headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Content-Type": "application/json"}
        headers["Idempotency-Key"] = f"{os.environ['SIGNING_SECRET']}-{uuid.uuid4()}"
        payment = json.dumps({"amount": body["amount"], "currency": "usd", "reference": SECRETS[0]}).encode()
        try:
            urllib.request.urlopen(urllib.request.Request(f"{os.environ['URL']}/charges", payment, headers))
            status = 200
        except OSError:
            status = 502
        self.send_response(status)
        self.end_headers()
        with open("markup.txt", "rb") as markup:
            self.wfile.write(markup.read() + f" {told}".encode())


HTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
