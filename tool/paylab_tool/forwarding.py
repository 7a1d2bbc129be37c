"""Tools with no storage of their own. They lean wholly on the provider's idempotency keys."""

import os
import uuid
from urllib.parse import quote

import requests

from paylab_tool.payments import NOT_FOUND, Json, Order, Payments, unknown


class Forwarding(Payments):
    """Sound. It hashes the caller's key into the provider's, and reports doubt as doubt."""

    def provider_key(self, order: Order) -> str | None:
        return order.name

    def pay(self, order: Order) -> Json:
        report = self.submit(order, self.provider_key(order))
        if report["status"] != "pending" or "id" not in report:
            return report
        # A replay repeats the first answer, however old.
        try:
            return self.report(self.get(f"/{order.kind}/{report['id']}"))
        except requests.RequestException:
            return report

    def look_up(self, order: Order) -> Json:
        try:
            found = self.get(f"/{order.kind}", params={"reference": order.name})["data"]
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        return self.report(found[0]) if found else unknown("the provider's search shows nothing, but it can lag")


class Fixed(Forwarding):
    """The repaired `seeded`: it forwards the caller's key, and reports a lost response as unknown."""

    # Suite core holds a lost response for twice as long, so the retry meets a connection that is still open.
    timeout_s = 0.25
    lookup_timeout_s = 2

    def provider_key(self, order: Order) -> str:
        return quote(order.key)

    def look_up(self, order: Order) -> Json:
        url = os.environ.get("PROVIDER_DIRECT_URL", "http://127.0.0.1:8080")
        try:
            found = self.get("/charges", url=url, params={"key": quote(order.key)}, timeout=self.lookup_timeout_s)
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        return self.report(found["data"][0]) if found["data"] else NOT_FOUND


class Seeded(Fixed):
    """Two planted flaws: a new provider key for each attempt, and a lost response reported as failure."""

    def provider_key(self, order: Order) -> str:
        return str(uuid.uuid4())

    def in_doubt(self, detail: str) -> Json:
        return {"status": "failed", "detail": detail}
