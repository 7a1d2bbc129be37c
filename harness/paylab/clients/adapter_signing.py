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
    body = _body(event)
    signed_body = _body(event | {"type": "ping"}) if signing == "changed-body" else body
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


def _body(event: dict[str, Any]) -> str:
    """As Stripe sends it: indented, and with no escape for text outside ASCII.

    Either one defeats a check of a body that was parsed and written again.
    """
    text = json.dumps(_in_stripes_order(event), indent=2, ensure_ascii=False)
    # Half a surrogate pair has no UTF-8, so it alone stays an escape.
    return text.encode(errors="backslashreplace").decode()


def _in_stripes_order(value: Any) -> Any:
    """`id` and `object` come first, and the other keys by the alphabet."""
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: (name not in ("id", "object"), str(name)))
        return {name: _in_stripes_order(value[name]) for name in names}
    return [_in_stripes_order(item) for item in value] if isinstance(value, list) else value


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix(SECRET_PREFIX)
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _mac(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")
