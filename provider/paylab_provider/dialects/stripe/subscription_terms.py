"""Starts a subscription and changes it, from a request's clean parameters."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Payment
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, WrongState, invalid
from paylab_provider.dialects.stripe import (
    coupons,
    crud,
    invoice_items,
    invoice_lines,
    invoice_status,
    params,
    payers,
    pricing,
    subscription_items,
    subscription_status,
)
from paylab_provider.dialects.stripe import subscription_periods as periods
from paylab_provider.dialects.stripe.endpoints import amend, fetch
from paylab_provider.dialects.stripe.records import PaymentMethod
from paylab_provider.dialects.stripe.resources import Invoice, Price, Subscription
from paylab_provider.dialects.stripe.subscription_periods import Coverage
from paylab_provider.dialects.stripe.versions import Difference

MAX_TRIAL_S = 730 * pricing.DAY_S
ECHOED = ("collection_method", "days_until_due", "description", "trial_settings")
NO_METHOD = "This customer has no attached payment source or default payment method."


def start(
    ledger: Ledger, values: Json, version: str, *, session: str | None = None, payment: Payment | None = None
) -> tuple[Subscription, Invoice | None]:
    """Returns its first invoice too, if that is waiting to be charged. Until that is tried, it is not announced."""
    customer, now_s = payers.named_customer(ledger, values["customer"]), ledger.store.now_s()
    mode = "flexible" if Difference.FLEXIBLE_BILLING.applies_to(version) else "classic"
    members = {"billing_mode": {"type": (values.get("billing_mode") or {}).get("type", mode)}, "start_date": now_s}
    subscription = crud.new(
        ledger,
        Subscription,
        {"customer": customer.id},
        _items=[],
        _session=session,
        _request=ledger.origin.request,
        _key=ledger.origin.key,
        **members,
    )
    subscription_items.apply(ledger, subscription, values)
    if customer["currency"] not in (None, subscription["currency"]) and any(
        not each["ended_at"] and each["currency"] != subscription["currency"]
        for each in ledger.find(Subscription, **{"details.customer": customer.id})
    ):
        raise invalid("You cannot combine currencies on a single customer.", param="currency")
    _set_terms(ledger, subscription, values)
    trial_end = _trial_end(ledger, subscription, values)
    if trial_end and trial_end > now_s:
        subscription.details |= {"status": "trialing", "trial_start": now_s, "trial_end": trial_end}
    elif subscription["collection_method"] == "send_invoice":
        subscription["status"] = "active"
    first_s = subscription["trial_end"] or now_s
    anchor_s = subscription["billing_cycle_anchor"] = values.get("billing_cycle_anchor") or first_s
    recurring = periods.recurring_of(ledger, subscription["_items"])
    if not first_s <= anchor_s <= pricing.add_intervals(first_s, recurring["interval"], recurring["interval_count"]):
        raise invalid(
            "billing_cycle_anchor must be between now and the next billing date", param="billing_cycle_anchor"
        )
    periods.set_period(ledger, subscription, now_s)
    ledger.store.put(subscription)
    _add_invoice_items(ledger, subscription, values)
    if not subscription["trial_end"] and anchor_s > now_s and values.get("proration_behavior") == "none":
        subscription["status"] = "active"
        return subscription, None
    return subscription, periods.bill_now(
        ledger, subscription, "subscription_create", periods.period_lines(ledger, subscription), payment
    )


def change(ledger: Ledger, subscription: Subscription, values: Json) -> Invoice | None:
    """Returns the invoice that the change made, if that is waiting to be charged."""
    if subscription["ended_at"] and values.keys() - {"metadata", "cancellation_details"}:
        raise WrongState("A canceled subscription can only update its cancellation_details and metadata.")
    now_s, was = ledger.store.now_s(), subscription["status"]
    old, old_recurring = Coverage.of(subscription), periods.recurring_of(ledger, subscription["_items"])
    old_items, was_free = subscription["_items"], not subscription_items.cost_of(ledger, subscription)
    time_s = values.get("proration_date") or now_s
    if "proration_date" in values and not subscription["current_period_start"] <= time_s <= old.end_s:
        raise invalid("proration_date must be within the subscription's current period", param="proration_date")
    subscription_items.apply(ledger, subscription, values)
    _set_terms(ledger, subscription, values)
    if subscription["ended_at"]:
        return None
    trial_end = _trial_end(ledger, subscription, values) if values.get("trial_end") else None
    restarts = (
        values.get("billing_cycle_anchor") == "now"
        or periods.recurring_of(ledger, subscription["_items"]) != old_recurring
        or (
            was_free
            and subscription_items.cost_of(ledger, subscription) > 0
            and was != "trialing"
            and subscription["billing_mode"]["type"] == "classic"
        )
    )
    if trial_end and (trial_end > now_s or was == "trialing") and trial_end != subscription["trial_end"]:
        trial_start = subscription["trial_start"] if was == "trialing" else now_s
        status = "trialing" if trial_end > now_s else "active"
        subscription.details |= {"status": status, "trial_start": trial_start, "trial_end": trial_end}
        restarts = True
    if was == "incomplete" and (
        restarts or subscription_items.priced(old_items) != subscription_items.priced(subscription["_items"])
    ):
        raise WrongState("You cannot update a subscription in `incomplete` status in a way that needs a new invoice.")
    if was == "paused":
        if restarts:
            raise Unmodelled("a new billing period for a paused subscription, other than by resuming it")
        return None
    if restarts:
        subscription["billing_cycle_anchor"] = (
            subscription["trial_end"] if subscription["status"] == "trialing" else now_s
        )
    periods.set_period(ledger, subscription, now_s if restarts else subscription["current_period_start"])
    behavior = values.get("proration_behavior") or ("none" if values.get("prorate") is False else "create_prorations")
    pending = len(invoice_lines.pending_items(ledger, subscription["customer"], subscription))
    if behavior != "none" and was != "incomplete":
        periods.prorate(
            ledger, subscription, old, Coverage([], now_s, 1) if restarts else Coverage.of(subscription), time_s
        )
    _add_invoice_items(ledger, subscription, values)
    if restarts or (
        behavior == "always_invoice"
        and len(invoice_lines.pending_items(ledger, subscription["customer"], subscription)) > pending
    ):
        return periods.bill_now(
            ledger, subscription, "subscription_update", periods.period_lines(ledger, subscription) if restarts else []
        )
    return None


def resume(ledger: Ledger, subscription: Subscription, values: Json) -> Invoice | None:
    if subscription["status"] != "paused":
        raise WrongState("You can only resume a subscription if it is `paused`.")
    now_s, subscription["status"] = ledger.store.now_s(), "active"
    if values.get("billing_cycle_anchor") != "unchanged":
        subscription["billing_cycle_anchor"] = now_s
    periods.set_period(ledger, subscription, now_s)
    subscription_status.save(ledger, subscription, "customer.subscription.resumed")
    if values.get("billing_cycle_anchor") == "unchanged" and values.get("proration_behavior") == "none":
        return None
    return periods.bill_now(ledger, subscription, "subscription_update", periods.period_lines(ledger, subscription))


def charge(call: Call, subscription: Subscription, invoice: Invoice | None, values: Json) -> None:
    """Charges what starting or changing made due, as `payment_behavior` says."""
    ledger, behavior = call.ledger, values.get("payment_behavior")
    if invoice and behavior == "default_incomplete":
        subscription["status"] = "past_due" if subscription["status"] == "active" else subscription["status"]
    elif invoice:
        if not invoice_status.default_method(ledger, subscription):
            raise invalid(NO_METHOD, code="resource_missing")
        made = invoice_status.collect(
            call, invoice, off_session=values.get("off_session", subscription["status"] != "incomplete")
        )
        if behavior == "pending_if_incomplete" and invoice["status"] != "paid":
            raise Unmodelled("a pending update, which this failed payment would leave", param="payment_behavior")
        if behavior == "error_if_incomplete":
            payers.raise_if_declined(ledger, ledger.load(Payment, invoice["payment_intent"]), made)
            if not made:
                message = "Payment for this subscription requires additional user action before it can be completed."
                raise Refusal(Reason.DECLINED, message, code="subscription_payment_intent_requires_action")
    if subscription["ended_at"]:
        ledger.store.put(subscription)
    else:
        subscription_status.save(ledger, subscription)


def _set_terms(ledger: Ledger, subscription: Subscription, values: Json) -> None:
    now_s = ledger.store.now_s()
    amend(subscription, values, ECHOED)
    if subscription["collection_method"] == "charge_automatically" and "days_until_due" not in values:
        subscription["days_until_due"] = None
    if (subscription["collection_method"] == "send_invoice") != (subscription["days_until_due"] is not None):
        raise invalid(
            "days_until_due goes with a collection_method of send_invoice, and no other", param="days_until_due"
        )
    for name in ("cancellation_details", "payment_settings"):
        subscription[name] = subscription[name] | (values.get(name) or {})
    for name, method_id in params.picked(values, ["default_payment_method", "default_source"]).items():
        subscription[name] = method_id and saved_method(ledger, subscription["customer"], method_id, name)
    if "pause_collection" in values:
        subscription["pause_collection"] = (
            values["pause_collection"] and {"resumes_at": None} | values["pause_collection"]
        )
    if values.keys() & {"cancel_at", "cancel_at_period_end"}:
        at_end = bool(values.get("cancel_at_period_end")) or isinstance(values.get("cancel_at"), str)
        cancel_at = None if at_end else values.get("cancel_at")
        if cancel_at and cancel_at <= now_s:
            raise invalid("cancel_at must be in the future", param="cancel_at")
        is_ending = bool(at_end or cancel_at)
        subscription.details |= {
            "cancel_at": cancel_at,
            "cancel_at_period_end": at_end,
            "canceled_at": now_s if is_ending else None,
        }
        subscription["cancellation_details"] = subscription["cancellation_details"] | {
            "reason": "cancellation_requested" if is_ending else None
        }
    coupons.apply(ledger, subscription, values)


def saved_method(ledger: Ledger, customer_id: str, method_id: str, param: str) -> str:
    if fetch(ledger, PaymentMethod, method_id, param).customer != customer_id:
        raise invalid(
            f"The customer does not have a payment method with the ID {method_id}. It must be attached first.",
            param=param,
        )
    return method_id


def _trial_end(ledger: Ledger, subscription: Subscription, values: Json) -> int | None:
    params.at_most_one(values, "trial_end", "trial_period_days")
    now_s, days = ledger.store.now_s(), values.get("trial_period_days")
    if values.get("trial_end") == "now":
        return now_s
    if end_s := values.get("trial_end"):
        if not now_s < end_s <= now_s + MAX_TRIAL_S:
            raise invalid(
                "Invalid timestamp: trial_end must be in the future, by no more than two years", param="trial_end"
            )
        return int(end_s)
    if days is None and values.get("trial_from_plan"):
        days = max(
            ledger.load(Price, item["price"])["recurring"]["trial_period_days"] or 0 for item in subscription["_items"]
        )
    return now_s + days * pricing.DAY_S if days else None


def _add_invoice_items(ledger: Ledger, subscription: Subscription, values: Json) -> None:
    for wanted in filter(None, values.get("add_invoice_items") or ()):
        invoice_items.ITEMS.make(
            ledger, wanted | {"customer": subscription["customer"], "subscription": subscription.id}
        )
