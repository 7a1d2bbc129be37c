"""The MCP face of the reference tools."""

from typing import Annotated

import anyio
from mcp.server import MCPServer
from pydantic import Field

from paylab_tool.orders import Json, Order
from paylab_tool.payments import Payments

Key = Annotated[str, Field(min_length=1, description="The caller's key. Keep it the same for every attempt.")]
# Without `strict`, `true` would be one cent.
Amount = Annotated[int, Field(strict=True, description="In minor units, such as cents.")]
DEFAULT_TENANT = "tenant-1"


def create_server(payments: Payments) -> MCPServer:
    server = MCPServer("paylab-reference-tool", log_level="WARNING")

    async def pay(order: Order) -> Json:
        try:
            return await anyio.to_thread.run_sync(payments.pay, order, abandon_on_cancel=True)
        except anyio.get_cancelled_exc_class():
            payments.cancelled(order)
            raise

    @server.tool()
    async def charge_payment(idempotency_key: Key, amount: Amount, currency: str, tenant: str = DEFAULT_TENANT) -> Json:
        """Charge the customer. After `outcome_unknown`, call again with the same key."""
        return await pay(Order("charges", tenant, idempotency_key, {"amount": amount, "currency": currency}))

    @server.tool()
    async def refund_payment(idempotency_key: Key, charge: str, amount: Amount, tenant: str = DEFAULT_TENANT) -> Json:
        """Refund a part of a charge, or all of it."""
        return await pay(Order("refunds", tenant, idempotency_key, {"charge": charge, "amount": amount}))

    @server.tool()
    def get_payment_status(idempotency_key: Key, tenant: str = DEFAULT_TENANT) -> Json:
        """Look a charge up by the caller's key."""
        return payments.look_up(Order("charges", tenant, idempotency_key, {}))

    return server
