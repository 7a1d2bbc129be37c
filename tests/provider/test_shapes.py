"""Objects and parameters against the types of stripe-python, which Stripe generates from its OpenAPI spec."""

import functools
import operator
import re
import typing
from decimal import Decimal

import pytest
import stripe
import stripe.params
import stripe.params.billing_portal
import stripe.params.checkout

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
    "GET /v1/customers/<customer_id>/payment_methods/<method_id>": "CustomerRetrievePaymentMethod",
    "GET /v1/checkout/sessions/<session_id>/line_items": "checkout.SessionListLineItems",
    "GET /v1/invoices/<invoice_id>/lines": "InvoiceListLines",
    "POST /v1/invoices/<invoice_id>/finalize": "InvoiceFinalizeInvoice",
    "POST /v1/invoices/<invoice_id>/send": "InvoiceSendInvoice",
    "POST /v1/invoices/<invoice_id>/void": "InvoiceVoidInvoice",
    "POST /v1/customers/<customer>/subscriptions": "SubscriptionCreate",
    "DELETE /v1/subscriptions/<subscription_id>": "SubscriptionCancel",
    "DELETE /v1/subscriptions/<subscription_id>/discount": "SubscriptionDeleteDiscount",
    **{
        f"{method} /v1/customers/<customer_id>/{name}{rest}": f"CustomerPaymentSource{verb}"
        for name in ("cards", "sources")
        for method, rest, verb in (
            ("POST", "", "Create"),
            ("GET", "", "List"),
            ("GET", "/<method_id>", "Retrieve"),
            ("POST", "/<method_id>", "Update"),
            ("DELETE", "/<method_id>", "Delete"),
        )
    },
    # The SDK no longer has these.
    "GET /v1/invoices/upcoming": None,
    "POST /v1/ephemeral_keys": None,
}
CLASSES = {"invoiceitem": "InvoiceItem", "item": "LineItem", "line_item": "InvoiceLineItem"}
# Stripe still sends these, and has left them out of its types.
UNTYPED = {"subscription.plan", "subscription.quantity"}


def camel(name):
    """The SDK's name for an object, within its module if it has one."""
    module, dot, noun = name.replace("/", ".").rpartition(".")
    return module + dot + CLASSES.get(noun, noun.title().replace("_", ""))


@functools.cache
def members(kind):
    return {name: hint for name, hint in vars(kind).get("__annotations__", {}).items() if name.islower()}


def faults(value, hint, path):
    """Each way in which a value departs from a type."""
    if isinstance(hint, typing.ForwardRef | str):
        # The SDK names other classes in strings. Those of products that the lab lacks are not at its top level.
        hint = getattr(stripe, getattr(hint, "__forward_arg__", hint).removesuffix("Resource"), type(None))
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Any:
        return []
    if origin is Decimal:
        return (
            [] if isinstance(value, str) and re.fullmatch(r"-?[0-9.]+", value) else [f"{path}: {value!r} is no decimal"]
        )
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
        *(
            f"{path}.{name}: Stripe has no such member"
            for name in value
            if name not in known and f"{value.get('object')}.{name}" not in UNTYPED
        ),
        *(fault for name, member in known.items() for fault in faults(value.get(name), member, f"{path}.{name}")),
    ]


def check(item):
    return faults(item, operator.attrgetter(camel(item["object"]))(stripe), item["object"])


def test_objects_have_the_shape_of_stripes(lab):
    items = specimens(lab)
    assert len({item["object"] for item in items}) == 29
    assert sorted({fault for item in items for fault in check(item)}) == []
    event_types = typing.get_args(members(stripe.params.WebhookEndpointCreateParams)["enabled_events"].__args__[0])
    assert {event["type"] for event in lab.webhooks()} <= {
        name for each in event_types for name in typing.get_args(each) or [each]
    }
    assert stripe.api_version == versions.LATEST


def test_portal_flows_have_the_shape_of_stripes(lab):
    own = lab.subscribe()
    items = [{"id": own["items"]["data"][0]["id"], "quantity": 2}]
    for kind, terms in {"subscription_cancel": {}, "subscription_update_confirm": {"items": items}}.items():
        flow = {"type": kind, kind: {"subscription": own["id"], **terms}}
        assert check(lab.ok("POST /v1/billing_portal/sessions", {"customer": own["customer"], "flow_data": flow})) == []


@pytest.mark.parametrize(
    "flaw", [{"amount": "1"}, {"amount": None}, {"object": "charge"}, {"colour": 1}, {"shipping": {"name": 1}}]
)
def test_the_shape_check_can_fail(shared_lab, flaw):
    assert faults(shared_lab.pay() | flaw, stripe.PaymentIntent, "")


def params_name(route):
    method, kind, has_id, action = re.fullmatch(
        r"(\w+) /v1/(\w+?(?:/session)?)s?(/<\w+>)?(?:/(\w+))?", route.replace("/sessions", "/session")
    ).groups()
    verbs = {"GET": ("list", "retrieve"), "POST": ("create", "update"), "DELETE": (None, "delete")}
    return camel(kind) + camel(action or verbs[method][bool(has_id)])


def test_no_parameter_of_stripes_is_refused_as_unknown():
    unknown = []
    for route, endpoint in dialect.routes.items():
        name = PARAMS[route] if route in PARAMS else params_name(route)
        if name:
            taken = operator.attrgetter(f"{name}Params")(stripe.params).__annotations__.keys()
            unknown += [
                (route, each) for each in taken - stripe.RequestOptions.__annotations__.keys() - endpoint.table.keys()
            ]
    assert unknown == []
