"""Objects and parameters against the types of stripe-python, which Stripe generates from its OpenAPI spec."""

import functools
import re
import typing

import pytest
import stripe
import stripe.params

from paylab_provider.dialects.stripe import dialect, versions
from support.provider import specimens

# Paths whose parameters are not named after their last segment alone.
PARAMS = {
    "GET /v1/account": None,
    "GET /v1/balance": "BalanceRetrieve",
    "GET /v1/customers/<customer>/payment_methods": "CustomerListPaymentMethods",
    "GET /v1/charges/<charge>/refunds": "ChargeListRefunds",
    "POST /v1/charges/<charge>/refunds": "RefundCreate",
    "GET /v1/accounts/<account_id>": None,
    # Its other members are the other types of payment method, and each is reported as a gap in the lab.
    "POST /v1/payment_methods": None,
}


def camel(name):
    return name.title().replace("_", "")


@functools.cache
def members(kind):
    return {name: hint for name, hint in vars(kind).get("__annotations__", {}).items() if name.islower()}


def faults(value, hint, path):
    """Each way in which a value departs from a type."""
    if isinstance(hint, typing.ForwardRef):
        # The SDK names other classes in strings. Those of products that the lab lacks are not at its top level.
        hint = getattr(stripe, hint.__forward_arg__.removesuffix("Resource"), type(None))
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Any:
        return []
    if origin is typing.Union:
        found = [faults(value, each, path) for each in arguments if each is not type(None) or value is None]
        return [] if [] in found else max(found, key=lambda each: each[0].split(":")[0].count("."))
    if origin is typing.Literal:
        return [] if value in arguments else [f"{path}: {value!r} is not among {arguments}"]
    is_object = issubclass(origin, stripe.StripeObject)
    if type(value) is not (dict if is_object else origin):
        return [f"{path}: {value!r} is no {origin.__name__}"]
    if origin is stripe.ListObject:
        return faults(value["data"], list[arguments[0]], path)
    if origin is list:
        return [fault for item in value for fault in faults(item, arguments[0], path)]
    if not is_object or not members(origin):
        return []
    known = members(origin)
    return [
        *(f"{path}.{name}: Stripe has no such member" for name in value if name not in known),
        *(fault for name, member in known.items() for fault in faults(value.get(name), member, f"{path}.{name}")),
    ]


def check(item):
    return faults(item, getattr(stripe, camel(item["object"])), item["object"])


def test_objects_have_the_shape_of_stripes(lab):
    items = specimens(lab)
    assert len({item["object"] for item in items}) == 9
    assert sorted({fault for item in items for fault in check(item)}) == []
    assert stripe.api_version == versions.LATEST


@pytest.mark.parametrize(
    "flaw", [{"amount": "1"}, {"amount": None}, {"object": "charge"}, {"colour": 1}, {"shipping": {"name": 1}}]
)
def test_the_shape_check_can_fail(shared_lab, flaw):
    assert faults(shared_lab.pay() | flaw, stripe.PaymentIntent, "")


def test_no_parameter_of_stripes_is_refused_as_unknown():
    unknown = []
    for route, endpoint in dialect.routes.items():
        method, kind, has_id, action = re.fullmatch(r"(\w+) /v1/(\w+?)s?(/<\w+>)?(?:/(\w+))?", route).groups()
        verb = action or {"GET": ("list", "retrieve"), "POST": ("create", "update")}[method][bool(has_id)]
        if name := PARAMS.get(route, camel(kind) + camel(verb)):
            taken = getattr(stripe.params, f"{name}Params").__annotations__.keys()
            unknown += [
                (route, each) for each in taken - stripe.RequestOptions.__annotations__.keys() - endpoint.table.keys()
            ]
    assert unknown == []
