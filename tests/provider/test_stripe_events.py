"""Asynchronous capture, and what an event says of the state before it."""

import pytest

from paylab_provider.dialects.stripe.webhooks import previous_attributes
from support.provider import CARD_PAYMENT

INTENTS = "/v1/payment_intents"
MONEY = {"amount": 1000, "currency": "usd"}
EXPANDED = {"expand": ["latest_charge.balance_transaction"]}


def by_type(lab):
    """The last event of each type."""
    return {event["type"]: event for event in lab.webhooks()}


def previous(lab):
    events = [event for event in lab.webhooks() if "previous_attributes" in event["data"]]
    return [(event["type"], event["data"]["previous_attributes"]) for event in events]


@pytest.mark.parametrize("in_one_request", [True, False])
def test_the_transaction_follows_an_asynchronous_capture(lab, in_one_request):
    route, params = f"POST {INTENTS}", CARD_PAYMENT | EXPANDED
    if not in_one_request:
        route, params = f"{route}/{lab.pay(confirm=False)['id']}/confirm", EXPANDED
    paid = lab.ok(route, params, key="k")
    charge = paid["latest_charge"]
    assert (charge["balance_transaction"], charge["captured"], lab.moved()) == (None, True, [("C1", 1000)])
    assert lab.ok(route, params, key="k") == paid

    entries = lab.control("GET /webhook-events?after=1")["events"]
    assert [entry["type"] for entry in entries] == ["charge.succeeded", "charge.updated", "payment_intent.succeeded"]
    assert {entry["change"] for entry in entries} == {"pay"}
    succeeded, updated, _ = (entry["event"] for entry in entries)
    transaction = lab.ok(f"GET {INTENTS}/{paid['id']}", EXPANDED)["latest_charge"]["balance_transaction"]
    assert succeeded["data"] == {"object": charge}
    assert updated["data"] == {
        "object": charge | {"balance_transaction": transaction["id"]},
        "previous_attributes": {"balance_transaction": None},
    }
    assert (succeeded["request"]["idempotency_key"], updated["request"]["id"]) == ("k", None)


@pytest.mark.parametrize(
    ("version", "asked", "method"),
    [
        ("2023-10-16", None, "automatic"),
        ("2023-10-16", "", "automatic"),
        ("2023-10-16", "automatic_async", "automatic_async"),
        ("2024-04-10", None, "automatic_async"),
        ("2025-08-27.basil", None, "automatic_async"),
        ("2025-08-27.basil", "automatic", "automatic"),
    ],
)
def test_the_default_capture_method_is_that_of_the_creating_request(lab, version, asked, method):
    params = CARD_PAYMENT | {"confirm": False} | ({} if asked is None else {"capture_method": asked})
    made = lab.ok(f"POST {INTENTS}", params, headers={"Stripe-Version": version})
    paid = lab.ok(f"POST {INTENTS}/{made['id']}/confirm", EXPANDED)
    is_late = method == "automatic_async"
    assert (paid["capture_method"], paid["latest_charge"]["balance_transaction"] is None) == (method, is_late)
    assert ("charge.updated" in by_type(lab)) == is_late


@pytest.mark.parametrize(("version", "method"), [("2023-10-16", "automatic"), ("2024-06-20", "automatic_async")])
def test_a_payment_of_the_labs_follows_the_events_version(lab, version, method):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": version})
    lab.control("POST /payments", MONEY)
    events, is_late = by_type(lab), method == "automatic_async"
    assert events["payment_intent.succeeded"]["data"]["object"]["capture_method"] == method
    assert (events["charge.succeeded"]["data"]["object"]["balance_transaction"] is None) == is_late
    assert ("charge.updated" in events) == is_late


def test_a_charge_embedded_by_an_old_version_waits_for_its_transaction_too(lab):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": "2020-08-27"})
    params = CARD_PAYMENT | {"capture_method": "automatic_async"}
    paid = lab.ok(f"POST {INTENTS}", params, headers={"Stripe-Version": "2020-08-27"})
    assert by_type(lab)["payment_intent.succeeded"]["data"]["object"] == paid
    assert paid["charges"]["data"][0]["balance_transaction"] is None


def test_the_older_charges_api_captures_at_once(lab):
    assert lab.ok("POST /v1/charges", MONEY | {"source": "tok_visa"})["balance_transaction"].startswith("txn_")
    assert list(by_type(lab)) == ["charge.succeeded"]


def test_a_capture_says_that_nothing_was_captured_before(lab):
    lab.ok(f"POST {INTENTS}/{lab.pay(capture_method='manual')['id']}/capture", {"amount_to_capture": 700})
    before = {"amount_captured": 0, "balance_transaction": None, "captured": False}
    assert previous(lab) == [("charge.captured", before)]


def test_each_refund_says_what_was_refunded_before_it(lab):
    payment = lab.pay(capture_method="automatic")
    refund = {"payment_intent": payment["id"]}
    lab.ok("POST /v1/refunds", refund | {"amount": 100})
    lab.ok("POST /v1/refunds", refund | {"amount": 200}, fault=lab.arm("processing"))
    lab.control("POST /resolve", {"outcome": "succeeded"})
    # Neither of these makes an event about the charge, so its last event does not show what came before the next.
    lab.control("POST /refunds/R1/fail")
    lab.ok(f"POST /v1/charges/{payment['latest_charge']}", {"description": "changed"})
    lab.ok("POST /v1/refunds", refund)
    settled, failed = (
        {"balance_transaction": None, "status": "pending"},
        {"failure_reason": None, "status": "succeeded"},
    )
    assert previous(lab) == [
        ("charge.refunded", {"amount_refunded": 0}),
        ("charge.refunded", {"amount_refunded": 100}),
        ("refund.updated", settled),
        ("charge.refund.updated", settled),
        ("refund.updated", failed),
        ("charge.refund.updated", failed),
        ("charge.refunded", {"amount_refunded": 200, "refunded": False}),
    ]


def test_an_old_version_gives_the_whole_earlier_list_of_refunds(lab):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": "2020-08-27"})
    refund = {"payment_intent": lab.pay(capture_method="automatic")["id"], "amount": 100}
    first, _ = lab.ok("POST /v1/refunds", refund), lab.ok("POST /v1/refunds", refund)
    lists = [before["refunds"] for _, before in previous(lab)]
    assert lists == [{"data": [], "total_count": 0}, {"data": [first], "total_count": 1}]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": 1, "b": 2}, {"a": 1, "b": 3}, {"b": 2}),
        ({"a": 1}, {"b": 2}, {"a": 1, "b": None}),
        ({"a": {"x": 1, "y": 2}}, {"a": {"x": 1, "y": 3, "z": 4}}, {"a": {"y": 2, "z": None}}),
        ({"a": {"x": 1}, "b": None}, {"a": None, "b": {"x": 1}}, {"a": {"x": 1}, "b": None}),
        ({"a": [1, 2]}, {"a": [1, 3]}, {"a": [1, 2]}),
    ],
)
def test_previous_attributes_has_only_what_changed(before, after, expected):
    assert previous_attributes(before, after) == expected
