"""Shows a resource: its stored members, and those that follow from them or from other records."""

from collections.abc import Callable
from typing import Any

from paylab_provider.core.ledger import R
from paylab_provider.core.records import Payment, Record
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import pricing
from paylab_provider.dialects.stripe.method_objects import source_card
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod, Resource
from paylab_provider.dialects.stripe.resources import (
    Coupon,
    Discount,
    Invoice,
    InvoiceItem,
    Price,
    Product,
    Session,
    SetupIntent,
    Subscription,
    Token,
)
from paylab_provider.dialects.stripe.shapes import client_secret, digest, embedded_list, nulls

# Stripe leaves out each of these members when it has no value.
OMITTED_IF_NULL = ("invoice_item", "subscription_item")


def render(store: Store, record: Resource) -> Json:
    if record["_deleted"]:
        return {"id": record.id, "object": record.noun, "deleted": True}
    return _render_in_full(store, record)


def plan(store: Store, price: Price) -> Json:
    """A recurring price, as the older Plans API shows it."""
    return {
        **{name: price[name] for name in ("active", "billing_scheme", "currency", "nickname", "product", "tiers_mode")},
        **price["recurring"],
        "id": price.id,
        "object": "plan",
        "amount": price["unit_amount"],
        "amount_decimal": price["unit_amount_decimal"],
        "created": price.created,
        "livemode": False,
        "metadata": price.metadata,
        "transform_usage": price["transform_quantity"],
    }


def subscription_items(store: Store, subscription: Subscription) -> list[Json]:
    shared = {name: subscription[name] for name in ("current_period_start", "current_period_end")}
    shared |= {"object": "subscription_item", "subscription": subscription.id, "billing_thresholds": None}
    items = []
    for item in subscription["_items"]:
        price = related(store, subscription, Price, item["price"])
        items.append(
            item
            | shared
            | {"price": _render_in_full(store, price), "plan": plan(store, price), "discounts": [], "tax_rates": []}
        )
        if pricing.is_metered(price):
            del items[-1]["quantity"]
    return items


def invoice_payments(store: Store, invoice: Invoice) -> list[Json]:
    if not invoice["payment_intent"]:
        return []
    payment, times = store.load(Payment, invoice["payment_intent"]), invoice["status_transitions"]
    status = {"paid": "paid", "voided": "canceled"}.get(payment.status, "open")
    shown = {
        "id": "inpay_" + invoice.id.partition("_")[2],
        "object": "invoice_payment",
        "amount_paid": payment.amount if status == "paid" else None,
        "amount_requested": payment.amount,
        "created": times["finalized_at"],
        "currency": payment.currency,
        "invoice": invoice.id,
        "is_default": True,
        "livemode": False,
        "payment": {"type": "payment_intent", "payment_intent": payment.id},
        "status": status,
        "status_transitions": {
            "canceled_at": payment.details.get("canceled_at"),
            "paid_at": times["paid_at"] if status == "paid" else None,
        },
    }
    return [shown]


def session_lines(store: Store, session: Session) -> list[Json]:
    shared = {"object": "item", "amount_tax": 0, "currency": session["currency"]}
    return [
        line | shared | {"price": _render_in_full(store, related(store, session, Price, line["price"]))}
        for line in session["_lines"]
    ]


def is_valid(coupon: Coupon, now_s: int) -> bool:
    is_used_up = coupon["times_redeemed"] == coupon["max_redemptions"]
    return not is_used_up and now_s <= (coupon["redeem_by"] or now_s)


def invoice_prefix(customer: Customer) -> str:
    return customer["invoice_prefix"] or digest(customer.id, 8).upper()


def related(store: Store, owner: Record, kind: type[R], record_id: str) -> R:
    """Two accounts may use one id, so it is looked up in the account of the record that names it."""
    (record,) = store.find(kind, id=record_id, account=owner.account)
    return record


def _render_in_full(store: Store, record: Resource) -> Json:
    """What embeds a record goes on showing it after its deletion."""
    common = {
        "id": record.id,
        "object": record.noun,
        "created": record.created,
        "livemode": False,
        "metadata": record.metadata,
    }
    shown = {name: value for name, value in common.items() if name not in record.lacks}
    derived = DERIVED.get(type(record))
    return (
        shown
        | _without_omitted({name: record[name] for name in record.members})
        | (derived(store, record) if derived else {})
    )


def _without_omitted(members: Json) -> Json:
    return {name: value for name, value in members.items() if value is not None or name not in OMITTED_IF_NULL}


def _first_discount(store: Store, owner: Resource, ids: list[str] | None) -> Json:
    return {"discount": _render_in_full(store, related(store, owner, Discount, ids[0])) if ids else None}


def _customer(store: Store, customer: Customer) -> Json:
    return _first_discount(store, customer, customer["discounts"]) | {
        "invoice_prefix": invoice_prefix(customer),
        "invoice_settings": customer.members["invoice_settings"] | customer["invoice_settings"],
    }


def _subscription(store: Store, subscription: Subscription) -> Json:
    items = subscription_items(store, subscription)
    only = items[0] if len(items) == 1 else {}
    return _first_discount(store, subscription, subscription["discounts"]) | {
        "items": embedded_list(items, f"/v1/subscription_items?subscription={subscription.id}"),
        "plan": only.get("plan"),
        "quantity": only.get("quantity"),
    }


def _priced(store: Store, owner: Resource, price_id: str) -> Json:
    price = related(store, owner, Price, price_id)
    details = {"price": price.id, "product": price["product"]}
    return {
        "plan": plan(store, price) if price["recurring"] else None,
        "price": _render_in_full(store, price),
        "pricing": {
            "type": "price_details",
            "price_details": details,
            "unit_amount_decimal": price["unit_amount_decimal"],
        },
    }


def _invoice_item(store: Store, item: InvoiceItem) -> Json:
    priced = _priced(store, item, item["price"])
    parent = {name: item[name] for name in ("subscription", "subscription_item")}
    return priced | {
        **{name: priced["price"][name] for name in ("unit_amount", "unit_amount_decimal")},
        "date": item.created,
        "parent": item["subscription"] and {"type": "subscription_details", "subscription_details": parent},
        "quantity_decimal": str(item["quantity"]),
    }


def _line(store: Store, invoice: Invoice, line: Json) -> Json:
    source = {name: line[name] for name in ("invoice_item", "proration", "subscription")}
    source["proration_details"] = {"credited_items": None}
    parent: Json = {"type": "invoice_item_details", "invoice_item_details": source, "subscription_item_details": None}
    if line["subscription_item"]:
        details = source | {"subscription_item": line["subscription_item"]}
        parent = {
            "type": "subscription_item_details",
            "invoice_item_details": None,
            "subscription_item_details": details,
        }
    return {
        **_without_omitted(line | source),
        **_priced(store, invoice, line["price"]),
        **{name: [] for name in ("discounts", "pretax_credit_amounts", "tax_amounts", "tax_rates", "taxes")},
        "object": "line_item",
        "currency": invoice["currency"],
        "invoice": invoice.id,
        "livemode": False,
        "parent": parent,
        "subtotal": line["amount"],
        "type": "invoiceitem" if line["invoice_item"] else "subscription",
    }


def _invoice(store: Store, invoice: Invoice) -> Json:
    payment, subscription = store.get(Payment, invoice["payment_intent"]), invoice["subscription"]
    details = {"metadata": invoice["_subscription_metadata"]}
    parent = {
        "type": "subscription_details",
        "quote_details": None,
        "subscription_details": details | {"subscription": subscription},
    }
    return _first_discount(store, invoice, invoice["discounts"]) | {
        "amount_remaining": 0 if invoice["status"] == "paid" else invoice["amount_due"],
        "charge": payment and payment.charge,
        "lines": embedded_list(
            [_line(store, invoice, line) for line in invoice["_lines"]], f"/v1/invoices/{invoice.id}/lines"
        ),
        "paid": invoice["status"] == "paid",
        "parent": subscription and parent,
        "subscription_details": details,
        "subtotal_excluding_tax": invoice["subtotal"],
        "total_excluding_tax": invoice["total"],
    }


def _discount(store: Store, discount: Discount) -> Json:
    return nulls("invoice_item subscription_item") | {
        "coupon": discount["_coupon"],
        "source": {"type": "coupon", "coupon": discount["_coupon"]["id"]},
    }


def _token(store: Store, token: Token) -> Json:
    return {"card": source_card(store.load(PaymentMethod, token["_method"])) | nulls("customer")}


DERIVED: dict[type[Resource], Callable[[Store, Any], Json]] = {
    Coupon: lambda store, coupon: {"valid": is_valid(coupon, store.now_s())},
    Customer: _customer,
    Discount: _discount,
    Invoice: _invoice,
    InvoiceItem: _invoice_item,
    Product: lambda store, product: {"features": product["marketing_features"]},
    SetupIntent: lambda store, setup: {"client_secret": client_secret(setup.id)},
    Subscription: _subscription,
    Token: _token,
}
