"""Stripe's API versions: which one applies, and every difference between them that the lab models."""

import re
from datetime import date
from enum import Enum
from typing import Any

from flask import request

from paylab_provider.core.refusals import invalid, shown
from paylab_provider.core.store import Store

# The version that stripe-python 17.2 and stripe-node 23.4 pin.
LATEST = "2026-12-16.endive"


class Difference(Enum):
    """Each value is the first version that behaves in this way."""

    # Before it, a PaymentIntent has `charges`, and a charge has `refunds` without being asked.
    NO_EMBEDDED_LISTS = "2022-11-15"
    # Before it, the default `capture_method` is `automatic`.
    ASYNC_CAPTURE_BY_DEFAULT = "2024-04-10"

    def applies_to(self, version: str) -> bool:
        # A version begins with its date, so text compares as time does.
        return version >= self.value


def of_request() -> str:
    return request.headers.get("Stripe-Version") or LATEST


def of_events(store: Store) -> str:
    return store.setting("api_version") or LATEST


def well_formed(value: Any, name: str) -> str:
    match = re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(\.[a-z]{1,40})?", value) if isinstance(value, str) else None
    try:
        date.fromisoformat(match[1] if match else "")
    except ValueError:
        message = f"{name} must be a Stripe API version, such as 2024-06-20 or 2025-08-27.basil, not {shown(value)}"
        raise invalid(message, param=name) from None
    return str(value)
