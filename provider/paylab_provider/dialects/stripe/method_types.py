"""Makes a payment method of any type from a request's parameters."""

import re
from typing import Any

from paylab_provider.core import fields
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, Refusal, Unmodelled, invalid, missing_param, shown
from paylab_provider.dialects.stripe import params
from paylab_provider.dialects.stripe.cards import CARDS
from paylab_provider.dialects.stripe.endpoints import fetch
from paylab_provider.dialects.stripe.method_objects import SOURCE_MEMBERS
from paylab_provider.dialects.stripe.params import each
from paylab_provider.dialects.stripe.records import PaymentMethod, new_id
from paylab_provider.dialects.stripe.resources import Token
from paylab_provider.dialects.stripe.shapes import digest, nulls

TEST_CARD = re.compile(r"(?:pm_card|tok)_([A-Za-z]\w*)")
TEST_DEBIT = "pm_usBankAccount_success"
# These pay after a delay. The other types can be made and saved, but cannot pay.
DEBITS = ("acss_debit", "au_becs_debit", "bacs_debit", "sepa_debit", "us_bank_account")
# By type: the parameters that it takes, and the members that it shows.
OTHER_TYPES = {
    "acss_debit": (
        "account_number institution_number transit_number",
        "bank_name fingerprint institution_number last4 transit_number",
    ),
    "au_becs_debit": ("account_number bsb_number", "bsb_number fingerprint last4"),
    "bacs_debit": ("account_number sort_code", "fingerprint last4 sort_code"),
    "sepa_debit": ("iban", "bank_code branch_code country fingerprint generated_from last4"),
    "us_bank_account": (
        "account_holder_type account_number account_type routing_number",
        "account_holder_type account_type bank_name fingerprint last4 routing_number",
    ),
    "boleto": ("tax_id", "tax_id"),
    "sofort": ("country", "country"),
    **dict.fromkeys(("eps", "fpx", "ideal", "p24"), ("bank", "bank")),
    **dict.fromkeys(
        ("affirm", "afterpay_clearpay", "alipay", "bancontact", "blik", "cashapp", "giropay", "grabpay", "klarna"),
        ("", ""),
    ),
    **dict.fromkeys(("konbini", "link", "oxxo", "paynow", "paypal", "pix", "promptpay", "wechat_pay"), ("", "")),
}
EXPIRY = each("exp_month exp_year", params.integer(0, 9999))
CARD = {**each("number token", params.ID), **each("cvc networks", params.ignored), **EXPIRY}
SOURCE_CARD = {
    **CARD,
    **each(SOURCE_MEMBERS, params.TEXT),
    **params.METADATA,
    "currency": params.ignored,
    "object": params.only("card"),
}
LABELS = {
    "allow_redisplay": params.choice("always limited unspecified"),
    "billing_details": params.hash_of({"address": params.ADDRESS, **each("email name phone tax_id", params.TEXT)}),
    **params.METADATA,
}
NEW_METHOD = {
    **LABELS,
    **{name: params.hash_of(each(taken, params.ID)) for name, (taken, _) in OTHER_TYPES.items()},
    "type": params.only("card", *OTHER_TYPES),
    "card": params.hash_of(CARD),
    "radar_options": params.ignored,
}
# A year that is past is let through, so that old tests keep working. One before Stripe existed is a typo.
FIRST_YEAR = 2010


def method_data(value: Any, name: str) -> Any:
    """Each other type of payment method has a member of its own, so an unknown one is a gap in the lab."""
    return fields.read(value, NEW_METHOD, ["type"], name)


def source(value: Any, name: str) -> Any:
    """The older APIs take an id, or a card's details."""
    return fields.read(value, SOURCE_CARD, ["number"], name) if isinstance(value, dict) else params.TEXT(value, name)


def named_method(ledger: Ledger, named: str | Json, param: str | None) -> PaymentMethod:
    """Each use of a test value, such as pm_card_visa or tok_visa, makes a new payment method."""
    if isinstance(named, dict):
        details = params.picked(named, SOURCE_MEMBERS.split()) | expiry_of(named)
        metadata = params.merged_metadata({}, named)
        return ledger.create(
            PaymentMethod, id=new_id("card"), card=_card_name(ledger, named), details=details, metadata=metadata
        )
    if named in (TEST_DEBIT, "pm_usBankAccount"):
        account = {"account_number": "000123456789", "routing_number": "110000000", "account_type": "checking"}
        return new_method(ledger, {"type": "us_bank_account", "us_bank_account": account})
    if match := TEST_CARD.fullmatch(named):
        return ledger.create(
            PaymentMethod, id=new_id("card" if named.startswith("tok_") else "pm"), card=_test_card(match)
        )
    if named.startswith(("pm_usBankAccount", "btok_")):
        raise Unmodelled(f"the test value {shown(named)}")
    return _redeem(ledger, named) if named.startswith("tok_") else fetch(ledger, PaymentMethod, named, param)


def new_method(ledger: Ledger, values: Json) -> PaymentMethod:
    kind, details = values["type"], params.picked(values, ["allow_redisplay", "billing_details"])
    given, name = values.get(kind) or {}, ""
    if kind == "card":
        name, details = _card_name(ledger, given), details | expiry_of(given)
    else:
        members, number = nulls(OTHER_TYPES[kind][1]), given.get("account_number") or given.get("iban") or ""
        if kind in DEBITS and not number:
            raise missing_param(kind)
        derived = {"last4": number[-4:], "fingerprint": digest(number, 16), "country": number[:2]}
        details |= {"type": kind, "own": members | params.picked(derived | given, members)}
    return ledger.create(PaymentMethod, card=name, metadata=params.merged_metadata({}, values), details=details)


def _redeem(ledger: Ledger, token_id: str) -> PaymentMethod:
    token = fetch(ledger, Token, token_id, "source")
    if token["used"]:
        raise invalid(f"You cannot use a Stripe token more than once: {token.id}.", code="token_already_used")
    token["used"] = True
    ledger.store.put(token)
    return ledger.load(PaymentMethod, token["_method"])


def _card_name(ledger: Ledger, card: Json) -> str:
    if "token" in card:
        match = TEST_CARD.fullmatch(card["token"])
        return _test_card(match) if match else _redeem(ledger, card["token"]).card
    if "number" not in card:
        raise missing_param("card[number]")
    number = re.sub("[ -]", "", card["number"])
    if not re.fullmatch("[0-9]{12,19}", number):
        raise card_error("invalid_number", "number", "Your card number is not a valid credit card number.")
    # Luhn's check.
    if sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(number))) % 10:
        raise card_error("incorrect_number", "number", "Your card number is incorrect.")
    for name, known in CARDS.items():
        if known.number == number:
            return name
    raise Unmodelled("that card number", param="card[number]")


def expiry_of(card: Json) -> Json:
    expiry = params.picked(card, EXPIRY)
    if not 1 <= expiry.get("exp_month", 1) <= 12:
        raise card_error("invalid_expiry_month", "exp_month", "Your card's expiration month is invalid.")
    if 100 <= expiry.get("exp_year", FIRST_YEAR) < FIRST_YEAR:
        raise card_error("invalid_expiry_year", "exp_year", "Your card's expiration year is invalid.")
    return expiry


def card_error(code: str, param: str, message: str) -> Refusal:
    """It has a decline's status, but no attempt was made, so nothing of the request is kept."""
    return invalid(message, status=402, type="card_error", code=code, param=param)


def _test_card(match: re.Match[str]) -> str:
    if match[1] not in CARDS:
        raise Unmodelled(f"the test card {shown(match[0])}")
    return match[1]
