"""Signs a sequence's events, well or badly. A sequence has no provider to do that."""

import base64
import hashlib
import hmac
import json
import secrets
import string
from typing import Any

from paylab.trace.order_events import Signing

# Far past the usual tolerance of five minutes, so that a generous one is no alarm.
STALE_S = 2 * 60 * 60
SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    """32 letters and digits are also base64, so one secret suits both schemes."""
    return SECRET_PREFIX + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(32))


def sign(
    event: dict[str, Any], secret: str, now_s: int, signing: Signing = "valid", scheme: str = "both"
) -> tuple[str, dict[str, str]]:
    """The body and the headers. Raises ValueError if Standard Webhooks is asked for and the secret is not base64."""
    # Indented as Stripe's are, which defeats a check of the body after it was parsed and written again.
    body = json.dumps(event, indent=2)
    signed_body = json.dumps(event | {"type": "ping"}, indent=2) if signing == "changed-body" else body
    timestamp = now_s - STALE_S if signing == "stale-signature" else now_s
    other = SECRET_PREFIX + base64.b64encode(hashlib.sha256(secret.encode()).digest()[:24]).decode()
    keys = {"wrong-secret": [other], "rotated-first": [secret, other], "rotated-last": [other, secret]}
    used = keys.get(signing, [secret])
    blank = signing == "empty-signature"
    headers = {"Content-Type": "application/json; charset=utf-8"}
    signatures = {}
    if scheme != "standard-webhooks":
        digests = ("" if blank else _mac(each.encode(), f"{timestamp}.{signed_body}").hex() for each in used)
        signatures["Stripe-Signature"] = ",".join([f"t={timestamp}", *(f"v1={digest}" for digest in digests)])
    if scheme != "stripe":
        headers |= {"webhook-id": event["id"], "webhook-timestamp": str(timestamp)}
        macs = (b"" if blank else _mac(_key(each), f"{event['id']}.{timestamp}.{signed_body}") for each in used)
        signatures["webhook-signature"] = " ".join(f"v1,{base64.b64encode(mac).decode()}" for mac in macs)
    return body, headers if signing == "missing-signature" else headers | signatures


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix(SECRET_PREFIX)
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _mac(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")
