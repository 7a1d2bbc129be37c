"""Bills a subscription for its periods: the first, each renewal, and the parts that a change adds or takes away."""

from dataclasses import dataclass
from datetime import UTC, datetime

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Payment
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import (
    announcements,
    coupons,
    crud,
    invoice_lines,
    invoice_status,
    pricing,
    subscription_status,
)
from paylab_provider.dialects.stripe.resources import Invoice, InvoiceItem, Price, Product, Subscription


@dataclass(frozen=True)
class Coverage:
    """What a subscription has been billed for, or is to be."""

    items: list[Json]
    end_s: int
    # The length of a whole period, which is what the prices are for.
    period_s: int

    @classmethod
    def of(cls, subscription: Subscription) -> "Coverage":
        # A trial is free, so no part of it is ever charged or credited.
        items = [] if subscription["status"] in ("trialing", "paused") else subscription["_items"]
        return cls(items, subscription["current_period_end"], subscription["_period_s"])


def recurring_of(ledger: Ledger, items: list[Json]) -> Json:
    recurring = ledger.load(Price, items[0]["price"])["recurring"]
    return {name: recurring[name] for name in ("interval", "interval_count")}


def set_period(ledger: Ledger, subscription: Subscription, start_s: int) -> None:
    """It ends with the trial, or at the next boundary, or sooner if the subscription does."""
    whole = pricing.period_around(
        start_s, subscription["billing_cycle_anchor"], recurring_of(ledger, subscription["_items"])
    )
    end_s = subscription["trial_end"] if subscription["status"] == "trialing" else whole[1]
    if subscription["cancel_at_period_end"]:
        subscription["cancel_at"] = end_s
    end_s = min(end_s, subscription["cancel_at"] or end_s)
    subscription.details |= {
        "current_period_start": start_s,
        "current_period_end": end_s,
        "_period_s": whole[1] - whole[0],
    }


def period_lines(ledger: Ledger, subscription: Subscription) -> list[Json]:
    coverage, start_s = Coverage.of(subscription), subscription["current_period_start"]
    lines = []
    for item in subscription["_items"]:
        members = _part(ledger, subscription, item, coverage, start_s)
        name, is_part = _name(ledger, item), coverage.end_s - start_s < coverage.period_s
        if subscription["status"] == "trialing":
            members |= {"amount": 0, "description": f"Trial period for {name}", "proration": False}
        else:
            members |= {"description": f"{item['quantity']} x {name}", "proration": is_part}
        lines.append(invoice_lines.new_line(members | {"discountable": True}) | {"metadata": subscription.metadata})
    return lines


def prorate(ledger: Ledger, subscription: Subscription, old: Coverage, new: Coverage, time_s: int) -> None:
    """Credits the unused time of what was there, and charges the remaining time of what is, as pending items."""

    def terms(coverage: Coverage, item: Json) -> tuple[object, ...]:
        return item["id"], item["price"], item["quantity"], coverage.end_s

    day = datetime.fromtimestamp(time_s, UTC).strftime("%d %b %Y")
    percentages = [each["_coupon"] for each in coupons.in_force(ledger, subscription) if each["_coupon"]["percent_off"]]
    for coverage, other, sign, words in ((old, new, -1, "Unused"), (new, old, 1, "Remaining")):
        for item in coverage.items:
            members = _part(ledger, subscription, item, coverage, time_s)
            if members["amount"] and terms(coverage, item) not in [terms(other, each) for each in other.items]:
                # An invoice gives no discount on a proration, so it is taken off here.
                for coupon in percentages:
                    members["amount"] -= pricing.reductions([members["amount"]], coupon)[0]
                members |= {
                    "amount": sign * members["amount"],
                    "description": f"{words} time on {_name(ledger, item)} after {day}",
                }
                members |= {name: subscription[name] for name in ("currency", "customer")}
                announcements.save(
                    ledger,
                    crud.new(ledger, InvoiceItem, members, discountable=False, proration=True),
                    "invoiceitem.created",
                )


def draft(
    ledger: Ledger, subscription: Subscription, reason: str, lines: list[Json], since_s: int | None = None
) -> Invoice:
    """It takes the pending items too, and becomes the subscription's latest invoice."""
    values = {name: subscription[name] for name in ("collection_method", "currency", "customer")}
    values |= {
        "subscription": subscription.id,
        "billing_reason": reason,
        "period_start": since_s or ledger.store.now_s(),
    }
    if subscription["collection_method"] == "send_invoice":
        values["due_date"] = ledger.store.now_s() + subscription["days_until_due"] * pricing.DAY_S
    is_kept = (subscription["pause_collection"] or {}).get("behavior") == "keep_as_draft"
    # A first invoice that is charged at once is never tried again by the clock.
    is_first = reason == "subscription_create" and subscription["collection_method"] == "charge_automatically"
    items = invoice_lines.pending_items(ledger, subscription["customer"], subscription)
    invoice = invoice_lines.draft(ledger, values, items, lines, auto_advance=not (is_kept or is_first))
    subscription["latest_invoice"] = invoice.id
    invoice_status.save(ledger, invoice, "invoice.created")
    return invoice


def bill_now(
    ledger: Ledger, subscription: Subscription, reason: str, lines: list[Json], payment: Payment | None = None
) -> Invoice | None:
    """Returns the invoice if it is now waiting to be charged. One that is to be sent stays a draft for its hour."""
    invoice = draft(ledger, subscription, reason, lines)
    if subscription["collection_method"] == "charge_automatically" and not subscription["pause_collection"]:
        invoice_status.finalize(ledger, invoice, payment)
    return invoice if invoice["status"] == "open" else None


def renew(ledger: Ledger, subscription: Subscription) -> None:
    since_s = subscription["current_period_start"]
    if subscription["status"] == "trialing":
        subscription["status"] = "active"
    set_period(ledger, subscription, subscription["current_period_end"])
    draft(ledger, subscription, "subscription_cycle", period_lines(ledger, subscription), since_s)
    subscription_status.save(ledger, subscription)


def cancel(ledger: Ledger, subscription: Subscription, *, credits: bool = False, invoices: bool = False) -> None:
    now_s = ledger.store.now_s()
    unpaid = (
        subscription_status.invoices_of(ledger, subscription, "open") if subscription["status"] == "incomplete" else []
    )
    if credits and not unpaid:
        prorate(ledger, subscription, Coverage.of(subscription), Coverage([], now_s, 1), now_s)
    own = [
        each
        for each in invoice_lines.pending_items(ledger, subscription["customer"])
        if each["subscription"] == subscription.id
    ]
    last = draft(ledger, subscription, "subscription_cycle", []) if invoices and own else None
    for item in own if not (credits or invoices) else ():
        if item["proration"]:
            announcements.delete(ledger, item, "invoiceitem.deleted")
    subscription_status.end(ledger, subscription)
    for invoice in unpaid:
        if not subscription["_is_processing"]:
            invoice_status.void(ledger, invoice)
    if last:
        last["auto_advance"] = True
        invoice_status.save(ledger, last, "invoice.updated")


def on_timer(ledger: Ledger, subscription: Subscription) -> None:
    deadlines = subscription_status.deadlines(subscription)
    if not deadlines:
        return
    without_method = subscription["trial_settings"]["end_behavior"]["missing_payment_method"]
    lacks_method = subscription["status"] == "trialing" and not invoice_status.default_method(ledger, subscription)
    match min(deadlines, key=deadlines.__getitem__):
        case "end":
            cancel(ledger, subscription, invoices=True)
        case "expire":
            invoice_status.void(ledger, ledger.load(Invoice, subscription["latest_invoice"]))
        case "warn":
            subscription["_warned_of"] = subscription["trial_end"]
            subscription_status.save(ledger, subscription, "customer.subscription.trial_will_end")
        case "unpause":
            subscription["pause_collection"] = None
            subscription_status.save(ledger, subscription)
        case _ if lacks_method and without_method == "cancel":
            subscription_status.end(ledger, subscription)
        case _ if lacks_method and without_method == "pause":
            subscription["status"] = "paused"
            subscription_status.save(ledger, subscription, "customer.subscription.paused")
        case _:
            renew(ledger, subscription)


def _name(ledger: Ledger, item: Json) -> str:
    return str(ledger.load(Product, ledger.load(Price, item["price"])["product"])["name"])


def _part(ledger: Ledger, subscription: Subscription, item: Json, coverage: Coverage, start_s: int) -> Json:
    whole = pricing.cost(ledger.load(Price, item["price"]), item["quantity"])
    return {
        "amount": pricing.prorated(whole, coverage.end_s - start_s, coverage.period_s),
        "period": {"start": start_s, "end": coverage.end_s},
        "price": item["price"],
        "quantity": item["quantity"],
        "subscription": subscription.id,
        "subscription_item": item["id"],
    }
