"""Lets any reference tool make subscriptions, in Stripe's dialect."""

import anyio
from mcp.server import MCPServer

from paylab_tool.orders import Json, Order
from paylab_tool.payments import Payments
from paylab_tool.providers import Stripe
from paylab_tool.server import DEFAULT_TENANT, Key

_PATH = "/v1/subscriptions"


class StripeSubscriptions(Stripe):
    def create(self, order: Order, key: str | None) -> Json:
        form = {"customer": order.payload["customer"], "items[0][price]": order.payload["price"]}
        return self._describe(self._post(_PATH, key, data=form | {"metadata[reference]": order.name}))

    def retrieve(self, order: Order, id: str) -> Json:
        return self._describe(self._get(f"{_PATH}/{id}"))

    def search(self, order: Order) -> list[Json]:
        own = map(self._describe, self._get(_PATH, customer=order.payload["customer"], status="all")["data"][::-1])
        return [each for each in own if each["reference"] == order.name]

    def _describe(self, found: Json) -> Json:
        """One that is `incomplete` starts if its buyer pays within a day."""
        status = {"active": "succeeded", "trialing": "succeeded", "incomplete_expired": "failed"}
        price = found["items"]["data"][0]["price"]
        return found | {
            "status": status.get(found["status"], "processing"),
            "amount": price["unit_amount"],
            "reference": found["metadata"].get("reference"),
        }


def add_tool(server: MCPServer, payments: Payments) -> None:
    @server.tool()
    async def create_subscription(
        idempotency_key: Key, customer: str, price: str, tenant: str = DEFAULT_TENANT
    ) -> Json:
        """Subscribe a customer who has a card. After `outcome_unknown`, call again with the same key."""
        order = Order("subscriptions", tenant, idempotency_key, {"customer": customer, "price": price})
        return await anyio.to_thread.run_sync(payments.pay, order, abandon_on_cancel=True)
