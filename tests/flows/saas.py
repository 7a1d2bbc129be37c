"""A subscription app with a sign-in, which stores each user in a file. Its first argument names how it behaves.

Signatures are tested elsewhere. As `buy`, it is the command that stands in for its own checkout.
"""

import json
import os
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

WAY = sys.argv[1]
USERS = Path(os.environ["STATE"])
LATE_S = 0.4

if WAY == "buy":
    browser = build_opener(HTTPCookieProcessor())
    signed_up = browser.open(f"{sys.argv[2]}/sign-up", urlencode({"email": sys.argv[3]}).encode()).read()
    browser.open(f"{sys.argv[2]}/subscribe", b"")
    sys.exit(print(signed_up.decode()))

from flask import Flask, request  # noqa: E402

app, lock = Flask(__name__), threading.Lock()


def provider(path, form=None, method=None, key=None):
    headers = {"Authorization": f"Bearer {os.environ['KEY']}"} | ({"Idempotency-Key": key} if key else {})
    return json.load(
        urlopen(Request(os.environ["URL"] + path, form and urlencode(form).encode(), headers, method=method))
    )


def load(user):
    return json.loads((USERS / user).read_text())


def store(user, **fields):
    (USERS / "new").write_text(json.dumps((load(user) if (USERS / user).exists() else {}) | fields))
    (USERS / "new").replace(USERS / user)


@app.post("/sign-up")
def sign_up():
    form = {"email": request.form["email"], "source": "tok_visa"}
    store(user := str(uuid.uuid4()), customer=provider("/v1/customers", form)["id"], status=None, credits=0)
    return {"user": {"id": user}}, {"Set-Cookie": f"user={user}; Path=/"}


@app.post("/subscribe")
def subscribe():
    user = request.cookies["user"]
    form = {"customer": load(user)["customer"], "items[0][price]": "price_basic", "metadata[user]": user}
    with lock:
        store(user, subscription=provider("/v1/subscriptions", form, key=None if WAY == "no-key" else user)["id"])
    return ""


@app.post("/cancel")
def cancel():
    user = request.args.get("user") or request.cookies["user"]
    if WAY == "cancels-first":
        store(user, status="canceled")
    if WAY == "cancels-later":
        provider(f"/v1/subscriptions/{load(user)['subscription']}", {"cancel_at_period_end": "true"})
    elif WAY != "cancels-nothing":
        provider(f"/v1/subscriptions/{load(user)['subscription']}", method="DELETE")
    return ""


@app.post("/sign-in-as-admin")
def sign_in_as_admin():
    return "", {"Set-Cookie": "user=admin; Path=/"}


@app.get("/idle")
def idle():
    return str(not any(each.name == "late" for each in threading.enumerate()))


@app.get("/me")
def me():
    return load(request.cookies["user"])


def sync(user):
    with lock:
        status = provider(f"/v1/subscriptions/{load(user)['subscription']}")["status"]
        paid = provider(f"/v1/invoices?status=paid&customer={load(user)['customer']}")["data"]
        store(user, status=status, credits=sum(each["amount_paid"] for each in paid))


def count_again(user):
    time.sleep(LATE_S)
    seen = load(user).get("seen")
    sync(user)
    store(user, seen=True, credits=load(user)["credits"] * (2 if seen and WAY == "late-twice" else 1))


@app.post("/hook")
def hook():
    user = request.get_json()["data"]["object"]["metadata"]["user"]
    if WAY.startswith("late"):
        threading.Thread(target=count_again, args=[user], name="late").start()
        return ""
    if WAY in ("needs-a-host", "tries-a-host"):
        with suppress(*[OSError] if WAY == "tries-a-host" else []):
            urlopen("https://api.mailer.example/send", b"{}")
    sync(user)
    return ""


@app.post("/reconcile")
def reconcile():
    for path in USERS.iterdir() if WAY != "job-is-idle" else []:
        if WAY == "job-only-looks":
            provider(f"/v1/subscriptions/{load(path.name)['subscription']}")
        else:
            sync(path.name)
    return ""


app.run(port=int(os.environ["PORT"]))
