"""The `expand` parameter, and the lists that older API versions always include."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Payment, Record, Refund
from paylab_provider.core.refusals import Json, Refusal, Unmodelled, invalid, shown
from paylab_provider.dialects.stripe import accounts, billing_objects, method_objects, objects, versions
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod
from paylab_provider.dialects.stripe.resources import (
    Coupon,
    Discount,
    Dispute,
    Invoice,
    Price,
    Product,
    Session,
    SetupIntent,
    Subscription,
)
from paylab_provider.dialects.stripe.shapes import client_secret, embedded_list
from paylab_provider.dialects.stripe.versions import Difference

MAX_DEPTH = 4
# By the name of a member that holds an id: the kinds that it may be the id of.
LINKS: dict[str, tuple[type[Record], ...]] = {
    **dict.fromkeys(("charge", "latest_charge"), (Charge,)),
    **dict.fromkeys(("default_payment_method", "default_source", "payment_method"), (PaymentMethod,)),
    **dict.fromkeys(("default_price", "price"), (Price,)),
    **dict.fromkeys(("discount", "discounts"), (Discount,)),
    **dict.fromkeys(("invoice", "latest_invoice"), (Invoice,)),
    **dict.fromkeys(("pending_setup_intent", "setup_intent"), (SetupIntent,)),
    "balance_transaction": (),
    "coupon": (Coupon,),
    "customer": (Customer,),
    "dispute": (Dispute,),
    "payment_intent": (Payment,),
    "product": (Product,),
    "source": (Charge, Refund, Dispute),
    "subscription": (Subscription,),
}
# Links that Stripe has or had. On an object that lacks one here, it expands to null.
UNSET_LINKS = {"destination", "dispute", "failure_balance_transaction", "invoice", "order", "transfer"}
UNMODELLED = {"breakdown", "cash_balance", "currency_options", "external_accounts", "line_items"}
NO_TAX_LOCATION = {"automatic_tax": "unrecognized_location", "ip_address": None, "location": None, "provider": "stripe"}


def _subscriptions(ledger: Ledger, customer: Json) -> list[Json]:
    own = ledger.find(Subscription, **{"details.customer": customer["id"]})
    return objects.render_all(ledger.store, [each for each in own if not each["ended_at"]])


def _invoice_payments(ledger: Ledger, invoice: Json) -> list[Json]:
    """A preview is not stored, and has none."""
    return [
        each
        for stored in ledger.find(Invoice, id=invoice["id"])
        for each in billing_objects.invoice_payments(ledger.store, stored)
    ]


def _confirmation_secret(ledger: Ledger, invoice: Json) -> Json | None:
    payment_id = invoice["payment_intent"]
    return {"type": "payment_intent", "client_secret": client_secret(payment_id)} if payment_id else None


# The members that are absent until they are asked for, by object and name.
LISTS: dict[tuple[str, str], Callable[[Ledger, Json], list[Json]]] = {
    ("charge", "refunds"): lambda ledger, charge: objects.render_all(
        ledger.store, ledger.find(Refund, charge=charge["id"])
    ),
    ("checkout.session", "line_items"): lambda ledger, session: billing_objects.session_lines(
        ledger.store, ledger.load(Session, session["id"])
    ),
    ("customer", "sources"): lambda ledger, customer: method_objects.sources_of(ledger, customer["id"]),
    ("customer", "subscriptions"): _subscriptions,
    ("customer", "tax_ids"): lambda ledger, customer: [],
    ("invoice", "payments"): _invoice_payments,
}
VALUES: dict[tuple[str, str], Callable[[Ledger, Json], Any]] = {
    ("coupon", "applies_to"): lambda ledger, coupon: None,
    ("customer", "invoice_credit_balance"): lambda ledger, customer: (
        {customer["currency"]: -customer["balance"]} if customer["currency"] else {}
    ),
    ("customer", "tax"): lambda ledger, customer: NO_TAX_LOCATION,
    ("invoice", "confirmation_secret"): _confirmation_secret,
    **{(noun, "tiers"): lambda ledger, price: ledger.load(Price, price["id"])["_tiers"] for noun in ("plan", "price")},
}


def as_requested(ledger: Ledger, body: Json, paths: list[str]) -> Json:
    """The body with these paths expanded, in the request's API version."""
    # Expanding changes the body in place, and parts of that belong to records.
    body = deepcopy(body) if paths else body
    for path in paths:
        names = path.split(".")
        # Stripe does not count the `data` of a list.
        if len(names) - names.count("data") > MAX_DEPTH:
            raise invalid(f"You cannot expand more than {MAX_DEPTH} levels: {shown(path)}", param="expand")
        _expand(ledger, body, names, path)
    if "total_count" not in paths:
        body.pop("total_count", None)
    if body["object"] in ("list", "search_result"):
        return body | {"data": [in_version(ledger, item, versions.of_request()) for item in body["data"]]}
    return in_version(ledger, body, versions.of_request())


def in_version(ledger: Ledger, item: Json, version: str) -> Json:
    """Gives a rendered object the shape that it has in this version."""
    if not Difference.NO_EMBEDDED_LISTS.applies_to(version):
        if item["object"] == "payment_intent":
            item.setdefault("charges", _latest_charges(ledger, item))
        path = {"payment_intent": "charges.data.refunds", "charge": "refunds"}.get(item["object"])
        if path:
            _expand(ledger, item, path.split("."), path)
    if item["object"] == "customer" and not Difference.NO_CUSTOMER_LISTS.applies_to(version):
        for name in ("sources", "subscriptions"):
            _expand(ledger, item, [name], name)
    return dict(versions.shaped(item, version))


def _expand(ledger: Ledger, node: Any, names: list[str], path: str) -> None:
    if node is None or not names:
        return
    if isinstance(node, list):
        for item in node:
            _expand(ledger, item, names, path)
        return
    name, *rest = names
    # Metadata is the caller's own text, whatever it looks like.
    if not isinstance(node, dict) or name == "metadata":
        raise _unexpandable(path)
    if node.get("deleted"):
        return
    if name not in node:
        node[name] = _included(ledger, node, name, path)
    elif name in LINKS:
        node[name] = _linked(ledger, name, node[name])
    elif isinstance(node[name], str | int) and name != "total_count":
        raise _unexpandable(path)
    _expand(ledger, node[name], rest, path)


def _linked(ledger: Ledger, name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_linked(ledger, name, each) for each in value]
    if not isinstance(value, str):
        return value
    if name == "balance_transaction":
        return next(entry for entry in accounts.balance_transactions(ledger) if entry["id"] == value)
    for kind in LINKS[name]:
        for record in ledger.find(kind, id=value):
            return deepcopy(objects.render(ledger.store, record, as_source=name == "default_source"))
    raise Unmodelled(f"the expansion of {shown(value)}, which only a preview has", param="expand")


def _included(ledger: Ledger, owner: Json, name: str, path: str) -> Any:
    """A member that is absent until it is asked for."""
    member = (owner.get("object", ""), name)
    if member in LISTS:
        return _embedded_list(owner, name, deepcopy(LISTS[member](ledger, owner)))
    if member in VALUES:
        return deepcopy(VALUES[member](ledger, owner))
    if member == ("payment_intent", "charges") and not Difference.NO_EMBEDDED_LISTS.applies_to(versions.of_request()):
        return _latest_charges(ledger, owner)
    if name in UNSET_LINKS:
        return None
    if name in UNMODELLED or member in (("item", "discounts"), ("item", "taxes")):
        raise Unmodelled(f"the expansion {shown(path)}", param="expand")
    raise _unexpandable(path)


def _latest_charges(ledger: Ledger, intent: Json) -> Json:
    charges = ledger.find(Charge, payment=intent["id"])
    return _embedded_list(intent, "charges", objects.render_all(ledger.store, charges[-1:]))


def _embedded_list(owner: Json, name: str, members: list[Json]) -> Json:
    return embedded_list(members, f"/v1/{owner['object'].replace('.', '/')}s/{owner['id']}/{name}")


def _unexpandable(path: str) -> Refusal:
    return invalid(f"This property cannot be expanded: {shown(path)}", param="expand")
