"""Signs a delivery in Stripe's scheme and in Standard Webhooks, well or badly."""

import base64
import hashlib
import hmac
import json
import time
from typing import Any

from paylab_provider.core.dialect import SigningRequest
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe.records import random_text

SCHEMES = ("both", "stripe", "standard-webhooks")
# Far past the usual tolerance of five minutes, so that a receiver with a generous one still refuses it.
STALE_S = 2 * 60 * 60
SECRET_PREFIX = "whsec_"
# This many letters and digits are also base64, so one secret suits both schemes.
SECRET_LENGTH = 32


def new_secret() -> str:
    return SECRET_PREFIX + random_text(SECRET_LENGTH)


def sign(asked: SigningRequest) -> tuple[str, dict[str, str]]:
    secret, signing, scheme = asked.secret, asked.signing, asked.scheme
    replaced = {"id": asked.id, "created": asked.created}
    event: Json = asked.event | {name: value for name, value in replaced.items() if value is not None}
    body = _body(event)
    signed_body = _body(event | {"type": "ping"}) if signing == "changed-body" else body
    # The receiver compares it with its own clock, which no scenario moves.
    timestamp = int(time.time()) - (STALE_S if signing == "stale-signature" else 0)
    other = SECRET_PREFIX + base64.b64encode(hashlib.sha256(secret.encode()).digest()[:24]).decode()
    secrets = {"wrong-secret": [other], "rotated-first": [secret, other], "rotated-last": [other, secret]}
    used = secrets.get(signing, [secret])
    blank = signing == "empty-signature"
    headers, signatures = {"Content-Type": "application/json; charset=utf-8"}, {}
    if scheme != "standard-webhooks":
        digests = ("" if blank else _mac(each.encode(), f"{timestamp}.{signed_body}").hex() for each in used)
        signatures["Stripe-Signature"] = ",".join([f"t={timestamp}", *(f"v1={digest}" for digest in digests)])
    if scheme != "stripe":
        if not isinstance(event.get("id"), str):
            raise invalid("Standard Webhooks needs the event to have an id")
        headers |= {"webhook-id": event["id"], "webhook-timestamp": str(timestamp)}
        macs = (b"" if blank else _mac(_decoded(each), f"{event['id']}.{timestamp}.{signed_body}") for each in used)
        signatures["webhook-signature"] = " ".join(f"v1,{base64.b64encode(mac).decode()}" for mac in macs)
    return body, headers if signing == "missing-signature" else headers | signatures


def _body(event: Json) -> str:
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


def _decoded(secret: str) -> bytes:
    encoded = secret.removeprefix(SECRET_PREFIX)
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise invalid(f"Standard Webhooks needs the secret to be base64, after any {SECRET_PREFIX}") from None


def _mac(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")
