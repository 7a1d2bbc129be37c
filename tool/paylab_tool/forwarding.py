"""Tools with no storage of their own. They lean wholly on the provider's idempotency keys."""

import uuid
from urllib.parse import quote

import requests

from paylab_tool.orders import Json, Order
from paylab_tool.payments import NOT_FOUND, Payments, unknown
from paylab_tool.providers import Provider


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
            return self.report(self.provider.retrieve(order, report["id"]))
        except requests.RequestException:
            return report

    def look_up(self, order: Order) -> Json:
        try:
            found = self.provider.search(order)
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        return self.report(found[0]) if found else unknown("the provider's search shows nothing, but it can lag")


class Fixed(Forwarding):
    """The repaired `seeded`: it forwards the caller's key, and reports a lost response as unknown."""

    # Suite core holds a lost response for twice as long, so the retry meets a connection that is still open.
    timeout_s = 0.25
    lookup_timeout_s = 2

    def __init__(self, dialect: type[Provider]) -> None:
        super().__init__(dialect)
        self.direct = dialect(self.lookup_timeout_s, "PROVIDER_DIRECT_URL")

    def provider_key(self, order: Order) -> str:
        return quote(order.key)

    def look_up(self, order: Order) -> Json:
        try:
            found = self.direct.search_by_key(quote(order.key))
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        return self.report(found[0]) if found else NOT_FOUND


class Seeded(Fixed):
    """Two planted flaws: a new provider key for each attempt, and a lost response reported as failure."""

    def provider_key(self, order: Order) -> str:
        return str(uuid.uuid4())

    def in_doubt(self, detail: str) -> Json:
        return {"status": "failed", "detail": detail}
