"""What every reference tool shares: an order, a report on it, and the way to the provider's native API."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

Json = dict[str, Any]

# The statuses that the provider gives only when it has done nothing, and never will for this request.
DEFINITE_REFUSALS = (400, 402, 404)
NOT_FOUND: Json = {"status": "not_found"}


@dataclass(frozen=True)
class Order:
    """`kind` is `charges` or `refunds`. The caller keeps one `key` for all attempts at it."""

    kind: str
    tenant: str
    key: str
    payload: Json

    @property
    def name(self) -> str:
        """Safe in a header and of one length, whatever the key holds."""
        return hashlib.sha256(json.dumps([self.kind, self.tenant, self.key]).encode()).hexdigest()


def unknown(detail: str) -> Json:
    return {"status": "outcome_unknown", "detail": detail}


def state_dir() -> Path:
    return Path(os.environ.get("STATE_DIR", "."))


class Payments(ABC):
    timeout_s = 10.0

    @abstractmethod
    def pay(self, order: Order) -> Json:
        """A report, whose `status` is succeeded, failed, pending, conflict or outcome_unknown."""

    @abstractmethod
    def look_up(self, order: Order) -> Json:
        """A report, whose `status` may also be not_found."""

    def cancelled(self, order: Order) -> None:  # noqa: B027
        """The caller has stopped waiting. That undoes nothing, so a sound tool does nothing."""

    def request(self, method: str, path: str, key: str | None = None, **options: Any) -> requests.Response:
        url = options.pop("url", os.environ.get("PROVIDER_URL", "http://127.0.0.1:8080"))
        headers = {"Authorization": f"Bearer {os.environ.get('PROVIDER_KEY', 'sk_test_by_hand')}"}
        if key:
            headers["Idempotency-Key"] = key
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, url + path, headers=headers, **{"timeout": self.timeout_s, **options})

    def get(self, path: str, **options: Any) -> Json:
        """Raises RequestException unless the provider gives a whole, good answer."""
        response = self.request("GET", path, **options)
        response.raise_for_status()
        body: Json = response.json()
        return body

    def submit(self, order: Order, provider_key: str | None) -> Json:
        try:
            response = self.request(
                "POST", f"/{order.kind}", provider_key, json=order.payload | {"reference": order.name}
            )
            body = response.json()
        except requests.RequestException as error:
            return self.in_doubt(type(error).__name__)
        if response.ok:
            return self.report(body)
        code = body["error"]["code"]
        if code == "IDEMPOTENCY_CONFLICT":
            return {"status": "conflict", "code": code}
        if code == "IDEMPOTENCY_IN_FLIGHT":
            return {"status": "pending", "code": code}
        # A 401 or 429 says nothing about an earlier attempt, which may have gone through.
        return {"status": "failed", "code": code} if response.status_code in DEFINITE_REFUSALS else self.in_doubt(code)

    def report(self, found: Json) -> Json:
        """On a charge or refund, as the provider describes it."""
        status = "pending" if found["status"] == "processing" else found["status"]
        return {"status": status, "id": found["id"], "amount": found["amount"], "currency": found["currency"]}

    def in_doubt(self, detail: str) -> Json:
        return unknown(detail)
