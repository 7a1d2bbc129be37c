"""An adapter for `paylab sequence` with a handler of its own: python adapter.py FOLDER

It fails on any request that is not worded as protocol 1 has it.
"""

import hmac
import json
import os
import sys
import time
from pathlib import Path

TOLERANCE_S = 300

request = json.load(sys.stdin)
assert request["protocol"] == 1
store = Path(sys.argv[1], f"{os.environ['PAYLAB_RUN_ID']}.json")
credits = json.loads(store.read_text()) if store.exists() else {}


def deliver(body, headers):
    parts = [part.partition("=") for part in headers.get("Stripe-Signature", "").split(",")]
    stamp = next((value for name, _, value in parts if name == "t"), "")
    expected = hmac.digest(os.environ["PAYLAB_WEBHOOK_SECRET"].encode(), f"{stamp}.{body}".encode(), "sha256").hex()
    if ("v1", "=", expected) not in parts or abs(time.time() - int(stamp)) > TOLERANCE_S:
        return {"status": 400}
    payment = json.loads(body)["data"]["object"]
    store.write_text(json.dumps(credits | {payment["metadata"]["order"]: payment["amount"]}))
    return {"status": 200}


def snapshot(order):
    state = {"status": "paid" if order in credits else None, "credits": credits.get(order, 0)}
    return {"settled": True, "state": state, "queries": dict.fromkeys(state, "the order's entry"), "synthetic": True}


if request["op"] == "deliver":
    print(json.dumps(deliver(request["body"], request["headers"])))
else:
    assert request["op"] == "snapshot"
    print(json.dumps(snapshot(request["order"])))
