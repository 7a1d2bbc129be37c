"""A client for each dialect. Both describe a charge or a refund, and an error, in the native dialect's words."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import requests

from paylab_tool.orders import Json, Order


class RefusedError(Exception):
    def __init__(self, status: int, code: str) -> None:
        self.status, self.code = status, code


class Provider(ABC):
    """Every method raises RequestException unless the answer is whole, and every read also unless it is good."""

    def __init__(self, timeout_s: float, url_variable: str = "PROVIDER_URL") -> None:
        self._timeout_s = timeout_s
        self._url = os.environ.get(url_variable, "http://127.0.0.1:8080")

    @abstractmethod
    def create(self, order: Order, key: str | None) -> Json:
        """Raises RefusedError for an answer that is an error."""

    @abstractmethod
    def retrieve(self, order: Order, id: str) -> Json: ...

    @abstractmethod
    def search(self, order: Order) -> list[Json]:
        """What was made for the order, oldest first. It can lag."""

    @abstractmethod
    def search_by_key(self, key: str) -> list[Json]:
        """The charges that were made under this provider key. It can lag."""

    @abstractmethod
    def _code_of(self, error: Json) -> str: ...

    def _get(self, path: str, **query: Any) -> Json:
        response = self._request("GET", path, {}, params=query)
        response.raise_for_status()
        body: Json = response.json()
        return body

    def _post(self, path: str, key: str | None, **content: Any) -> Json:
        response = self._request("POST", path, {"Idempotency-Key": key} if key else {}, **content)
        body: Json = response.json()
        if not response.ok:
            raise RefusedError(response.status_code, self._code_of(body["error"]))
        return body

    def _request(self, method: str, path: str, headers: dict[str, str], **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {os.environ.get('PROVIDER_KEY', 'sk_test_by_hand')}", **headers}
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self._url + path, headers=headers, timeout=self._timeout_s, **options)


class Native(Provider):
    def create(self, order: Order, key: str | None) -> Json:
        return self._post(f"/{order.kind}", key, json=order.payload | {"reference": order.name})

    def retrieve(self, order: Order, id: str) -> Json:
        return self._get(f"/{order.kind}/{id}")

    def search(self, order: Order) -> list[Json]:
        return list(self._get(f"/{order.kind}", reference=order.name)["data"])

    def search_by_key(self, key: str) -> list[Json]:
        return list(self._get("/charges", key=key)["data"])

    def _code_of(self, error: Json) -> str:
        return str(error["code"])


class Stripe(Provider):
    """A charge is a PaymentIntent that is confirmed as it is made."""

    _PATHS: ClassVar = {"charges": "/v1/payment_intents", "refunds": "/v1/refunds"}
    # Any other status may still end either way.
    _STATUSES: ClassVar = {
        "succeeded": "succeeded",
        **dict.fromkeys(("failed", "canceled", "requires_payment_method"), "failed"),
    }
    # By an error's code, or else by its type.
    _CODES: ClassVar = {
        "idempotency_key_in_use": "IDEMPOTENCY_IN_FLIGHT",
        "idempotency_error": "IDEMPOTENCY_CONFLICT",
        "card_error": "DECLINED",
    }

    def create(self, order: Order, key: str | None) -> Json:
        if order.kind == "charges":
            form = order.payload | {"confirm": "true", "payment_method": "pm_card_visa"}
        else:
            form = {"payment_intent": order.payload["charge"], "amount": order.payload["amount"]}
        # Stripe finds nothing by its idempotency key, so the key goes into the metadata too.
        metadata = {"metadata[reference]": order.name, "metadata[attempt]": key}
        return self._describe(self._post(self._PATHS[order.kind], key, data=form | metadata))

    def retrieve(self, order: Order, id: str) -> Json:
        return self._describe(self._get(f"{self._PATHS[order.kind]}/{id}"))

    def search(self, order: Order) -> list[Json]:
        if order.kind == "charges":
            return self._search_metadata("reference", order.name)
        # Refunds have no search. One page is enough, since a refund that is missed is only sent again under its key.
        refunds = self._get("/v1/refunds", payment_intent=order.payload["charge"], limit=100)["data"]
        return [refund for refund in map(self._describe, reversed(refunds)) if refund["reference"] == order.name]

    def search_by_key(self, key: str) -> list[Json]:
        return self._search_metadata("attempt", key)

    def _search_metadata(self, name: str, value: str) -> list[Json]:
        found = self._get("/v1/payment_intents/search", query=f"metadata['{name}']:'{value}'")["data"]
        return [self._describe(payment) for payment in reversed(found)]

    def _describe(self, found: Json) -> Json:
        status = self._STATUSES.get(found["status"], "processing")
        return found | {"status": status, "reference": found["metadata"].get("reference")}

    def _code_of(self, error: Json) -> str:
        code = str(error.get("code") or error["type"])
        return self._CODES.get(code) or self._CODES.get(error["type"]) or code


DIALECTS: dict[str, type[Provider]] = {"native": Native, "stripe": Stripe}
