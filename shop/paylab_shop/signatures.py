"""Checks a delivery's signature, in Stripe's scheme or in Standard Webhooks."""

import base64
import hmac
import re
import time

TOLERANCE_S = 300


def stripe_parts(header: str) -> tuple[str, list[str]]:
    """The timestamp, and every v1 signature."""
    pairs = [part.partition("=") for part in header.split(",")]
    timestamp = next((value for name, _, value in pairs if name == "t"), "")
    return timestamp, [value for name, _, value in pairs if name == "v1"]


def stripe_matches(secret: str, timestamp: str, body: bytes, signatures: list[str]) -> bool:
    return _any_is(hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex(), signatures)


def standard_matches(secret: str, message_id: str, timestamp: str, body: bytes, header: str) -> bool:
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return _any_is(f"v1,{base64.b64encode(digest).decode()}", header.split())


def is_recent(timestamp: str) -> bool:
    return re.fullmatch(r"[0-9]{1,12}", timestamp) is not None and abs(time.time() - int(timestamp)) <= TOLERANCE_S


def _any_is(expected: str, signatures: list[str]) -> bool:
    return any(hmac.compare_digest(expected.encode(), signature.encode()) for signature in signatures)
