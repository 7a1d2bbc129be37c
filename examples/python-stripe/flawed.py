"""An MCP server that charges and refunds through Stripe, with two common flaws. Compare sound.py."""

import os

import stripe
from mcp.server import MCPServer

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
server = MCPServer("payments")


@server.tool()
def create_payment(order_id: str, amount: int, currency: str, card: str) -> dict[str, str]:
    """Charge a card for an order. The amount is in minor units."""
    try:
        # Flaw: no idempotency key. The SDK makes one up, but a new one for each call of this tool.
        payment = stripe.PaymentIntent.create(
            amount=amount, currency=currency, payment_method=card, confirm=True, metadata={"order_id": order_id}
        )
    except stripe.StripeError as error:
        # Flaw: after a lost answer the card may well have been charged.
        return {"status": "failed", "error": type(error).__name__}
    return {"status": "succeeded" if payment.status == "succeeded" else "pending", "id": payment.id}


@server.tool()
def create_refund(request_id: str, payment_intent: str, amount: int) -> dict[str, str]:
    """Refund a payment, in whole or in part."""
    try:
        refund = stripe.Refund.create(payment_intent=payment_intent, amount=amount, metadata={"request": request_id})
    except stripe.StripeError as error:
        return {"status": "failed", "error": type(error).__name__}
    return {"status": "succeeded" if refund.status == "succeeded" else "pending", "id": refund.id}


if __name__ == "__main__":
    server.run()
