"""Drafts an invoice: its lines, its discounts and its totals."""

from collections.abc import Sequence

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import announcements, coupons, crud, pricing
from paylab_provider.dialects.stripe.records import Customer, Resource, new_id
from paylab_provider.dialects.stripe.resources import Discount, Invoice, InvoiceItem, Subscription

FROM_ITEM = (
    "amount",
    "description",
    "discountable",
    "period",
    "price",
    "proration",
    "quantity",
    "subscription",
    "subscription_item",
)
FROM_CUSTOMER = ("address", "email", "name", "phone", "shipping", "tax_exempt")


def pending_items(ledger: Ledger, customer_id: str, subscription: Subscription | None = None) -> list[InvoiceItem]:
    """A subscription takes its own, and those of no subscription."""
    items = [
        each
        for each in ledger.find(InvoiceItem, **{"details.customer": customer_id})
        if each.is_listed and not each["invoice"]
    ]
    if subscription:
        return [
            each
            for each in items
            if each["subscription"] in (None, subscription.id) and each["currency"] == subscription["currency"]
        ]
    return items


def draft(
    ledger: Ledger, values: Json, items: Sequence[InvoiceItem], lines: Sequence[Json] = (), **members: object
) -> Invoice:
    """`lines` are a subscription's own, for its period."""
    customer, now_s = ledger.load(Customer, values["customer"]), ledger.store.now_s()
    usual = {
        "currency": items[0]["currency"] if items else customer["currency"] or "usd",
        "period_start": now_s,
        "period_end": now_s,
    }
    invoice = crud.new(
        ledger, Invoice, usual | values, account_name=customer.account, _own_lines=list(lines), **members
    )
    owners: list[Resource] = [customer]
    if invoice["subscription"]:
        subscription = ledger.load(Subscription, invoice["subscription"])
        invoice.details |= {"_subscription_metadata": subscription.metadata, "_session": subscription["_session"]}
        owners.insert(0, subscription)
    if values.keys() & {"coupon", "discounts"}:
        coupons.apply(ledger, invoice, values)
    else:
        usable = ([each.id for each in coupons.in_force(ledger, owner) if _fits(each, invoice)] for owner in owners)
        invoice["discounts"] = next(filter(None, usable), [])
    for item in items:
        if item["currency"] == invoice["currency"]:
            item["invoice"] = invoice.id
            ledger.store.put(item)
    add_up(ledger, invoice)
    return invoice


def add_up(ledger: Ledger, invoice: Invoice) -> None:
    """Brings a draft up to date with its items and its customer. It stores nothing."""
    items = [each for each in ledger.find(InvoiceItem, **{"details.invoice": invoice.id}) if each.is_listed]
    lines = [*map(_line_of, items), *invoice["_own_lines"]]
    left = [line["amount"] if line["discountable"] else 0 for line in lines]
    lines, totals = [line | {"discount_amounts": []} for line in lines], []
    for discount_id in invoice["discounts"]:
        parts = pricing.reductions(left, ledger.load(Discount, discount_id)["_coupon"])
        left = [amount - part for amount, part in zip(left, parts, strict=True)]
        for line, part in zip(lines, parts, strict=True):
            line["discount_amounts"].append({"amount": part, "discount": discount_id})
        totals.append({"amount": sum(parts), "discount": discount_id})
    customer, subtotal = ledger.load(Customer, invoice["customer"]), sum(line["amount"] for line in lines)
    total = subtotal - sum(each["amount"] for each in totals)
    balance = customer["balance"] if customer["currency"] in (None, invoice["currency"]) else 0
    invoice.details |= {f"customer_{name}": customer[name] for name in FROM_CUSTOMER} | {
        "_lines": lines,
        "amount_due": max(total + balance, 0),
        "starting_balance": balance,
        "subtotal": subtotal,
        "total": total,
        "total_discount_amounts": totals,
    }


def new_line(members: Json) -> Json:
    return {"id": new_id("il"), "invoice_item": None, "metadata": {}} | {name: members.get(name) for name in FROM_ITEM}


def _line_of(item: InvoiceItem) -> Json:
    own = {"id": "il_" + item.id.partition("_")[2], "invoice_item": item.id, "metadata": item.metadata}
    return own | {name: item[name] for name in FROM_ITEM}


def _fits(discount: Discount, invoice: Invoice) -> bool:
    return not discount["_coupon"]["amount_off"] or discount["_coupon"]["currency"] == invoice["currency"]


def use_up_discounts(ledger: Ledger, owner: Resource, invoice: Invoice) -> None:
    """A coupon that lasts `once` waits for an invoice with something to take off, and so outlasts a trial."""
    in_force = [each.id for each in coupons.in_force(ledger, owner)]
    for discount in (ledger.load(Discount, each) for each in owner["discounts"] or ()):
        is_spent = discount.id in invoice["discounts"] and discount["_coupon"]["duration"] == "once"
        if is_spent or discount.id not in in_force:
            owner["discounts"] = [each for each in owner["discounts"] if each != discount.id]
            announcements.save(ledger, discount, "customer.discount.deleted")
