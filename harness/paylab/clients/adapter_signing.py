"""Signs a delivery in Stripe's scheme and in Standard Webhooks, well or badly."""

import base64
import hashlib
import hmac
import json
from typing import Any, NamedTuple

from paylab.trace.app_events import Signing

# Far past the usual tolerance of five minutes, so that a generous one is no alarm.
STALE_S = 2 * 60 * 60
_PREFIX = "whsec_"


class Signed(NamedTuple):
    body: str
    headers: dict[str, str]


def sign(event: dict[str, Any], secret: str, now_s: int, signing: Signing = "valid", scheme: str = "both") -> Signed:
    """Raises ValueError if Standard Webhooks is asked for and the secret is not base64."""
    # Indented as Stripe's are, which defeats a check of the body after it was parsed and written again.
    body = json.dumps(event, indent=2)
    signed_body = json.dumps(event | {"type": "ping"}, indent=2) if signing == "changed-body" else body
    timestamp = now_s - STALE_S if signing == "stale-signature" else now_s
    other = _PREFIX + base64.b64encode(hashlib.sha256(secret.encode()).digest()[:24]).decode()
    secrets = {"wrong-secret": [other], "rotated-first": [secret, other], "rotated-last": [other, secret]}
    used = secrets.get(signing, [secret])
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
    return Signed(body, headers if signing == "missing-signature" else headers | signatures)


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix(_PREFIX)
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _mac(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")
