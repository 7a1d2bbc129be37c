"""What the Python shops share: the signature of a delivery, and the entries that its event books."""

import hmac
import json
import os
import re
import sys
import time

IS_SOUND = sys.argv[1] == "sound"
SIGNS = {"payment_intent.succeeded": 1, "refund.created": -1, "refund.failed": 1}
TOLERANCE_S = 300


def is_genuine(body, header):
    stamp = re.match(r"t=([0-9]{1,12}),", header)
    if not stamp or abs(time.time() - int(stamp[1])) > TOLERANCE_S:
        return False
    expected = hmac.digest(os.environ["WEBHOOK_SECRET"].encode(), f"{stamp[1]}.".encode() + body, "sha256").hex()
    return any(hmac.compare_digest(offered, expected) for offered in re.findall(r"v1=([0-9a-f]+)", header))


def entries_of(body):
    """Each is a change, a payment, an order, an account and an amount. Other types of event have none."""
    event = json.loads(body)
    if event["type"] not in SIGNS:
        return []
    told = event["data"]["object"]
    about = (f"{event['type']} {told['id']}", told.get("payment_intent", told["id"]), told["metadata"].get("order_id"))
    credit = SIGNS[event["type"]] * told["amount"]
    return [(*about, "buyer", credit), (*about, "shop", -credit)]
