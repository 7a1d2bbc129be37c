"""The steps from each format of the database to the next.

They spell out every name and import no record, so that no later change to the code can alter what they do.
"""

import json
import sqlite3
from typing import Any

_ROW_NAMES = {
    "Payment": "payment",
    "Charge": "charge",
    "Refund": "refund",
    "Movement": "movement",
    "WebhookEvent": "webhook_event",
    "StoredAnswer": "answer",
    "Customer": "stripe.customer",
    "PaymentMethod": "stripe.payment_method",
}
_PAYMENT_STATUSES = {
    "requires_payment_method": "unpaid",
    "requires_confirmation": "unpaid",
    "requires_capture": "authorised",
    "processing": "processing",
    "succeeded": "paid",
    "canceled": "voided",
}
_EVENT_TYPES = {
    "open": "payment_intent.created",
    "processing": "charge.pending payment_intent.processing",
    "decline": "charge.failed payment_intent.payment_failed",
    "pay": "charge.succeeded charge.captured payment_intent.amount_capturable_updated payment_intent.succeeded",
    "cancel": "payment_intent.canceled",
    "refund": "refund.created charge.refunded",
    "settle_refund": "refund.updated charge.refund.updated",
    "fail_refund": "refund.failed",
}
_CHANGES = {event_type: change for change, types in _EVENT_TYPES.items() for event_type in types.split()}


def _from_format_0(db: sqlite3.Connection) -> None:
    """Format 0 names its rows after Python classes, keeps them in Stripe's words, and records no causes."""
    for seq, kind, text in db.execute("SELECT seq, kind, body FROM records").fetchall():
        body = json.dumps(_row_from_format_0(kind, json.loads(text)))
        db.execute("UPDATE records SET kind = ?, body = ? WHERE seq = ?", (_ROW_NAMES[kind], body, seq))
    for seq, text in db.execute("SELECT seq, body FROM events").fetchall():
        if (event := json.loads(text))["type"] == "provider.moved":
            body = json.dumps(_row_from_format_0("Movement", event))
            db.execute("UPDATE events SET body = ? WHERE seq = ?", (body, seq))


def _row_from_format_0(kind: str, row: dict[str, Any]) -> dict[str, Any]:
    match kind:
        case "Payment":
            row |= {"status": _PAYMENT_STATUSES[row["status"]], "request": None}
            if not row.pop("is_intent"):
                row["details"]["charge_only"] = True
        case "Charge" | "Refund" | "Movement":
            # A movement is seeded exactly when it has no request. A charge is not, once a target has captured it.
            row["caused_by"] = "lab" if row["request"] is None else "target"
        case "WebhookEvent":
            row["details"] = {"object": row.pop("snapshot"), "request": row.pop("request")}
            row["change"] = _CHANGES[row["type"]]
            if row["change"] == "settle_refund" and row["details"]["object"]["status"] == "failed":
                row["change"] = "fail_refund"
    return row


def _from_format_1(db: sqlite3.Connection) -> None:
    """Format 2 only adds kinds of row, and fields with defaults. Its number keeps out a paylab that lacks them."""


# By the format that each starts from.
UPGRADES = (_from_format_0, _from_format_1)
