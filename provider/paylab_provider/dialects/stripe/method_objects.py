"""A payment method in the shapes that Stripe gives it: by itself, as a source, and within a charge."""

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe.cards import BRAND_NAMES, CARDS
from paylab_provider.dialects.stripe.records import PaymentMethod
from paylab_provider.dialects.stripe.shapes import ADDRESS, digest, nulls

SOURCE_MEMBERS = "address_city address_country address_line1 address_line2 address_state address_zip name"


def source_card(method: PaymentMethod) -> Json:
    """A payment method as the older Charges API shows it."""
    card = _card(method)
    return {
        **{name: method.details.get(name) for name in SOURCE_MEMBERS.split()},
        **nulls("address_line1_check address_zip_check cvc_check dynamic_last4 tokenization_method"),
        **{name: card[name] for name in ("country", "exp_month", "exp_year", "fingerprint", "funding", "last4")},
        "id": method.id,
        "object": "card",
        "brand": BRAND_NAMES[card["brand"]],
        "customer": method.customer,
        "metadata": method.metadata,
        "regulated_status": card["regulated_status"],
    }


def sources_of(ledger: Ledger, customer_id: str) -> list[Json]:
    """Newest first."""
    saved = ledger.find(PaymentMethod, customer=customer_id)
    return [source_card(method) for method in reversed(saved) if method.is_source]


def payment_method(store: Store, method: PaymentMethod) -> Json:
    if method.type == "card":
        card = _card(method)
        own = card | {
            "display_brand": card["brand"],
            "generated_from": None,
            "networks": {"available": [card["brand"]], "preferred": None},
            "three_d_secure_usage": {"supported": True},
        }
    else:
        own = method.details["own"]
    return {
        "allow_redisplay": method.details.get("allow_redisplay") or "unspecified",
        "billing_details": billing_details(method),
        method.type: own,
        "customer": method.customer,
        "customer_account": None,
        "livemode": False,
        "type": method.type,
    }


def as_charged(method: PaymentMethod, amount: int, *, authenticated: bool) -> Json:
    if method.type != "card":
        return {"type": method.type, method.type: method.details["own"]}
    result = {"authentication_flow": "challenge", "result": "authenticated", "version": "2.2.0"}
    card = _card(method) | nulls("installments mandate") | {"three_d_secure": result if authenticated else None}
    return {"type": "card", "card": card | {"amount_authorized": amount, "network": card["brand"]}}


def billing_details(method: PaymentMethod) -> Json:
    blank = nulls("email name phone tax_id") | {"address": nulls(ADDRESS)}
    return blank | {name: value for name, value in (method.details.get("billing_details") or {}).items() if value}


def _card(method: PaymentMethod) -> Json:
    card = CARDS[method.card]
    return {
        "brand": card.brand,
        "checks": nulls("address_line1_check address_postal_code_check cvc_check"),
        "country": card.country,
        "exp_month": method.details.get("exp_month", 12),
        "exp_year": method.details.get("exp_year", 2040),
        "fingerprint": digest(card.number, 16),
        "funding": card.funding,
        "last4": card.number[-4:],
        "regulated_status": "unregulated",
        "wallet": None,
    }
