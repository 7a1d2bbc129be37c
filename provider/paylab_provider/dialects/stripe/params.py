"""The types of Stripe's parameters. In a form every value is text, and empty text means "unset"."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from werkzeug.urls import iri_to_uri

from paylab_provider.core import fields
from paylab_provider.core.fields import Field, Fields
from paylab_provider.core.refusals import Json, Unmodelled, invalid, shown
from paylab_provider.dialects.stripe import shapes

MAX_METADATA_KEYS = 50
MAX_METADATA_KEY_LENGTH = 40
MAX_METADATA_VALUE_LENGTH = 500
# Stripe's minimum is USD 0.50 or about that, by the currency. Its lowest in minor units is sterling's.
MIN_CHARGE_MINOR = 50
MIN_CHARGE_GBP_MINOR = 30
# These lost their decimals. Stripe still writes two, and both must be zero.
WHOLE_UNITS_ONLY = {"isk", "ugx"}


def read(params: Any, table: Fields, required: Collection[str] = (), within: str = "") -> Json:
    """`table` names all that Stripe takes here, so any other name is the caller's mistake and no gap in the lab."""
    for name in params if isinstance(params, dict) else ():
        if name not in table:
            path = f"{within}[{name}]" if within else name
            raise invalid(f"Received unknown parameter: {path[:80]}", param=path[:80], code="parameter_unknown")
    return fields.read(params, table, required, within)


def each(names: str, field: Field) -> dict[str, Field]:
    return dict.fromkeys(names.split(), field)


def unsettable(field: Field) -> Field:
    return lambda value, name: None if value == "" else field(value, name)


def hash_of(table: Fields, required: Collection[str] = ()) -> Field:
    return unsettable(lambda value, name: read(value, table, required, name))


def array_of(field: Field) -> Field:
    def check(value: Any, name: str) -> list[Any]:
        if not isinstance(value, dict) or not all(re.fullmatch("[0-9]{1,4}", index) for index in value):
            raise invalid(f"Invalid array: {name}", param=name)
        return [field(value[index], f"{name}[{index}]") for index in sorted(value, key=int)]

    return unsettable(check)


def integer(low: int, high: int) -> Field:
    def check(value: Any, name: str) -> int:
        if not isinstance(value, str) or not re.fullmatch("-?[0-9]{1,30}", value):
            raise invalid(f"Invalid integer: {shown(value)}", param=name, code="parameter_invalid_integer")
        if not low <= int(value) <= high:
            code = "amount_too_large" if name == "amount" and int(value) > high else "parameter_invalid_integer"
            raise invalid(f"{name} must be from {low:,} to {high:,}, not {value}", param=name, code=code)
        return int(value)

    return check


def decimal(value: Any, name: str) -> str:
    """In its shortest spelling."""
    if not isinstance(value, str) or not re.fullmatch(r"[0-9]{1,8}(\.[0-9]{1,12})?", value):
        raise invalid(f"Invalid decimal: {shown(value)}", param=name)
    return value.rstrip("0").rstrip(".") if "." in value else value


def signed_decimal(value: Any, name: str) -> str:
    is_negative = isinstance(value, str) and value.startswith("-")
    return "-" + decimal(value[1:], name) if is_negative else decimal(value, name)


def url(value: Any, name: str) -> str:
    """A buyer may be sent to it, so it must be fit for a header."""
    with suppress(ValueError):
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*://[^\x00-\x1f\x7f]+", fields.text()(value, name)) and iri_to_uri(
            value
        ):
            return str(value)
    raise invalid("Not a valid URL", param=name, code="url_invalid")


def at_most_one(values: Json, *names: str) -> None:
    if sum(values.get(name) is not None for name in names) > 1:
        raise invalid(f"You may only specify one of these parameters: {', '.join(names)}", param=names[0])


def exactly_one(values: Json, *names: str) -> None:
    at_most_one(values, *names)
    if all(values.get(name) is None for name in names):
        raise invalid(f"One of these parameters is required: {', '.join(names)}", code="parameter_missing")


def boolean(value: Any, name: str) -> bool:
    # Older releases of stripe-python send True and False.
    if value not in ("true", "false", "True", "False"):
        raise invalid(f"Invalid boolean: {shown(value)}", param=name)
    return value in ("true", "True")


def choice(names: str) -> Field:
    return unsettable(fields.one_of(*names.split()))


def unmodelled(value: Any, name: str) -> None:
    """Stripe takes it and it could change who is paid what, but the lab has no rule for it."""
    if value != "":
        raise Unmodelled(f"the parameter {shown(name)}", param=name)


def only(*modelled: str) -> Field:
    """The lab has a rule for these values alone."""

    def check(value: Any, name: str) -> Any:
        if value not in (*modelled, ""):
            raise Unmodelled(f"the parameter {shown(name)} with the value {shown(value)}", param=name)
        return value

    return check


def ignored(value: Any, name: str) -> None:
    """It has no bearing on a card payment's outcome, and is not echoed."""


def metadata(value: Any, name: str) -> dict[str, str] | None:
    if value == "":
        return None
    if not isinstance(value, dict):
        raise invalid(f"Invalid hash: {name}", param=name)
    for key, text in value.items():
        if len(key) > MAX_METADATA_KEY_LENGTH:
            raise invalid(f"Metadata keys have at most {MAX_METADATA_KEY_LENGTH} characters: {shown(key)}", param=name)
        fields.text(MAX_METADATA_VALUE_LENGTH)(text, f"{name}[{key}]")
    return value


def merged_metadata(present: dict[str, str], values: Json) -> dict[str, str]:
    """An empty value removes its key, and an empty `metadata` removes them all."""
    changes = values.get("metadata", {})
    merged = {} if changes is None else {key: text for key, text in (present | changes).items() if text}
    if len(merged) > MAX_METADATA_KEYS:
        raise invalid(f"Metadata has at most {MAX_METADATA_KEYS} keys", param="metadata")
    return merged


def picked(values: Json, table: Collection[str]) -> Json:
    return {name: value for name, value in values.items() if name in table}


def minimum_charge(currency: str) -> int:
    return MIN_CHARGE_GBP_MINOR if currency == "gbp" else MIN_CHARGE_MINOR


def require_total_within_limit(total_minor: int) -> None:
    if total_minor > fields.MAX_AMOUNT_MINOR:
        raise invalid(f"The total must be no more than {fields.MAX_AMOUNT_MINOR:,}", code="amount_too_large")


def require_chargeable(amount_minor: int, currency: str) -> None:
    minimum = minimum_charge(currency)
    if amount_minor < minimum:
        message = f"Amount must be at least {minimum} minor units of {currency}"
        raise invalid(message, param="amount", code="amount_too_small")
    if currency in WHOLE_UNITS_ONLY and amount_minor % 100:
        raise invalid(f"Amount must be divisible by 100, since {currency} has no fractions", param="amount")


def time_or(*words: str) -> Field:
    return unsettable(lambda value, name: value if value in words else TIME(value, name))


def _no_tax(value: Any, name: str) -> None:
    hash_of({"enabled": FALSE_ONLY, "liability": unmodelled})(value, name)


def _filled(table: Fields, required: Collection[str] = ()) -> Field:
    """A hash that Stripe echoes with null for each member that was not sent."""
    return unsettable(lambda value, name: dict.fromkeys(table) | read(value, table, required, name))


TEXT = unsettable(fields.text())
# Never empty: to read `payment_intent=` as "no filter" would hand the caller somebody else's objects.
ID = fields.text(min_length=1)
AMOUNT = integer(1, fields.MAX_AMOUNT_MINOR)
MONEY = {"amount": AMOUNT, "currency": fields.currency}
METADATA = {"metadata": metadata}
FALSE_ONLY = only("false", "False")
SIGNED_AMOUNT = integer(-fields.MAX_AMOUNT_MINOR, fields.MAX_AMOUNT_MINOR)
# Up to about the year 3000, so that a date can always be made of it.
TIME = integer(1, 2**35)
URL = unsettable(url)
NO_TAX = {"automatic_tax": _no_tax}
ADDRESS = _filled(each(shapes.ADDRESS, TEXT))
SHIPPING = _filled({"address": ADDRESS, **each("name carrier phone tracking_number", TEXT)}, ("address", "name"))
DESCRIPTORS = each("statement_descriptor statement_descriptor_suffix", unsettable(fields.text(22)))
# What a PaymentIntent or a charge keeps only to show it again.
ECHOED = {**each("description receipt_email transfer_group", TEXT), **DESCRIPTORS, "shipping": SHIPPING}
