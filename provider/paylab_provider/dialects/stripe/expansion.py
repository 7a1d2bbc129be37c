"""The `expand` parameter, and the lists that older API versions always include."""

from typing import Any

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Payment, Record, Refund
from paylab_provider.core.refusals import Json, Refusal, Unmodelled, invalid, shown
from paylab_provider.dialects.stripe import accounts, objects, versions
from paylab_provider.dialects.stripe.records import (
    ID_PREFIXES,
    Customer,
    PaymentMethod,
)
from paylab_provider.dialects.stripe.versions import Difference

MAX_DEPTH = 4
BY_PREFIX: dict[str, type[Record]] = {
    **{ID_PREFIXES[kind]: kind for kind in (Payment, Charge, Refund, Customer, PaymentMethod)},
    "card": PaymentMethod,
}
LINKS = {
    *("balance_transaction", "charge", "customer", "default_payment_method", "default_source", "latest_charge"),
    *("payment_intent", "payment_method", "source"),
}
# Links that Stripe has or had, and that nothing in the lab ever sets.
UNSET_LINKS = {"destination", "dispute", "failure_balance_transaction", "invoice", "order", "transfer"}
UNMODELLED = {"cash_balance", "external_accounts", "invoice_credit_balance", "line_items", "tax"}


def present(ledger: Ledger, body: Json, paths: list[str]) -> Json:
    for path in paths:
        names = path.split(".")
        if len(names) > MAX_DEPTH:
            raise invalid(f"You cannot expand more than {MAX_DEPTH} levels: {shown(path)}", param="expand")
        _expand(ledger, body, names, path)
    if "total_count" not in paths:
        body.pop("total_count", None)
    for item in body["data"] if body["object"] in ("list", "search_result") else [body]:
        in_version(ledger, item, versions.of_request())
    return body


def in_version(ledger: Ledger, item: Json, version: str) -> Json:
    """Gives a rendered object the shape that it has in this version."""
    if not Difference.NO_EMBEDDED_LISTS.applies_to(version):
        if item["object"] == "payment_intent":
            item.setdefault("charges", _latest_charges(ledger, item))
        path = {"payment_intent": "charges.data.refunds", "charge": "refunds"}.get(item["object"])
        if path:
            _expand(ledger, item, path.split("."), path)
    return item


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
    if name not in node:
        node[name] = _included(ledger, node, name, path)
    elif isinstance(node[name], str) and name in LINKS:
        node[name] = _linked(ledger, name, node[name])
    elif isinstance(node[name], str | int) and name != "total_count":
        raise _unexpandable(path)
    _expand(ledger, node[name], rest, path)


def _linked(ledger: Ledger, name: str, object_id: str) -> Json:
    if name == "balance_transaction":
        return next(entry for entry in accounts.balance_transactions(ledger) if entry["id"] == object_id)
    (record,) = ledger.find(BY_PREFIX[object_id.partition("_")[0]], id=object_id)
    if name == "default_source" and isinstance(record, PaymentMethod):
        return objects.source_card(record)
    return objects.render(ledger.store, record)


def _included(ledger: Ledger, owner: Json, name: str, path: str) -> Json | None:
    """A member that is absent until it is asked for."""
    members: list[Json] = []
    match owner.get("object"), name:
        case "charge", "refunds":
            members = objects.render_all(ledger.store, ledger.find(Refund, charge=owner["id"]))
        case "payment_intent", "charges" if not Difference.NO_EMBEDDED_LISTS.applies_to(versions.of_request()):
            return _latest_charges(ledger, owner)
        case "customer", "sources":
            saved = ledger.find(PaymentMethod, customer=owner["id"])
            members = [objects.source_card(method) for method in reversed(saved) if method.is_source]
        case "customer", "subscriptions" | "tax_ids":
            pass
        case _ if name in UNSET_LINKS:
            return None
        case _ if name in UNMODELLED:
            raise Unmodelled(f"the expansion {shown(path)}", param="expand")
        case _:
            raise _unexpandable(path)
    return _embedded_list(owner, name, members)


def _latest_charges(ledger: Ledger, intent: Json) -> Json:
    charges = ledger.find(Charge, payment=intent["id"])
    return _embedded_list(intent, "charges", objects.render_all(ledger.store, charges[-1:]))


def _embedded_list(owner: Json, name: str, members: list[Json]) -> Json:
    return objects.list_of(members, f"/v1/{owner['object']}s/{owner['id']}/{name}") | {"total_count": len(members)}


def _unexpandable(path: str) -> Refusal:
    return invalid(f"This property cannot be expanded: {shown(path)}", param="expand")
