"""What every reference tool shares: sending an order to the provider, and reporting on it."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

import requests

from paylab_tool.orders import Json, Order
from paylab_tool.providers import Provider, RefusedError

# The statuses that the provider gives only when it has done nothing, and never will for this request.
DEFINITE_REFUSALS = (400, 402, 404)
NOT_FOUND: Json = {"status": "not_found"}


def unknown(detail: str) -> Json:
    return {"status": "outcome_unknown", "detail": detail}


def state_dir() -> Path:
    return Path(os.environ.get("STATE_DIR", "."))


class Payments(ABC):
    timeout_s = 10.0

    def __init__(self, dialect: type[Provider]) -> None:
        self.provider = dialect(self.timeout_s)

    @abstractmethod
    def pay(self, order: Order) -> Json:
        """A report, whose `status` is succeeded, failed, pending, conflict or outcome_unknown."""

    @abstractmethod
    def look_up(self, order: Order) -> Json:
        """A report, whose `status` may also be not_found."""

    def cancelled(self, order: Order) -> None:  # noqa: B027
        """The caller has stopped waiting. That undoes nothing, so a sound tool does nothing."""

    def submit(self, order: Order, provider_key: str | None) -> Json:
        try:
            return self.report(self.provider.create(order, provider_key))
        except requests.RequestException as error:
            return self.in_doubt(type(error).__name__)
        except RefusedError as refusal:
            status, code = refusal.status, refusal.code
        if code == "IDEMPOTENCY_CONFLICT":
            return {"status": "conflict", "code": code}
        if code == "IDEMPOTENCY_IN_FLIGHT":
            return {"status": "pending", "code": code}
        # A 401 or 429 says nothing about an earlier attempt, which may have gone through.
        return {"status": "failed", "code": code} if status in DEFINITE_REFUSALS else self.in_doubt(code)

    def report(self, found: Json) -> Json:
        """On a charge or refund, as the provider describes it."""
        status = "pending" if found["status"] == "processing" else found["status"]
        return {"status": status, "id": found["id"], "amount": found["amount"], "currency": found["currency"]}

    def in_doubt(self, detail: str) -> Json:
        return unknown(detail)
