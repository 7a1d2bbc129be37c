"""An MCP server that charges and refunds through Stripe, and is safe to retry for as long as Stripe keeps a key."""

import hashlib
import os

import stripe
from mcp.server import MCPServer
from pydantic import StrictInt

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
server = MCPServer("payments")


@server.tool()
def create_payment(order_id: str, amount: StrictInt, currency: str, card: str) -> dict[str, str]:
    """Charge a card for an order. The amount is in minor units."""
    parameters = {"amount": amount, "currency": currency, "payment_method": card, "metadata": {"order_id": order_id}}
    return once(stripe.PaymentIntent, f"payment {order_id}", confirm=True, **parameters)


@server.tool()
def create_refund(request_id: str, payment_intent: str, amount: StrictInt) -> dict[str, str]:
    """Refund a payment, in whole or in part."""
    return once(stripe.Refund, f"refund {request_id}", payment_intent=payment_intent, amount=amount)


def once(resource, intent, **parameters):
    # The same on every attempt. The hash makes any text fit for a header.
    key = hashlib.sha256(intent.encode()).hexdigest()
    try:
        made = resource.create(idempotency_key=key, **parameters)
    except stripe.StripeError as error:
        return {"status": status_after(error), "error": type(error).__name__}
    return {"status": "succeeded" if made.status == "succeeded" else "pending", "id": made.id}


def status_after(error):
    if isinstance(error, stripe.IdempotencyError):
        return "conflict"
    # Only a refusal of the request itself is final. After anything else, an attempt may have gone through.
    return "failed" if error.http_status in (400, 402, 404) else "unknown"


if __name__ == "__main__":
    server.run()
