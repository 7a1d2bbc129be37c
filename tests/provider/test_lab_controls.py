"""What the lab itself can set: the events' version, a payment's price and text, forecasts and the clock."""

import time
from contextlib import closing

import pytest

from support.provider import CARD_PAYMENT, InProcess

MONEY = {"amount": 1000, "currency": "usd"}


def seed(lab, outcome):
    return lab.control("POST /payments", MONEY | {"outcome": outcome})["id"]


def summary(lab):
    return lab.control("GET /ledger")["payments"][-1]


def carried(lab, event_type):
    return [event["data"]["object"] for event in lab.webhooks() if event["type"] == event_type][-1]


def test_events_have_the_chosen_version_after_a_restart(tmp_path):
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        lab.control("PUT /dialect", {"name": "stripe", "api_version": "2025-08-27.basil"})
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        seed(lab, "succeeded")
        assert {event["api_version"] for event in lab.webhooks()} == {"2025-08-27.basil"}


def test_an_event_keeps_the_version_that_it_was_made_in(lab):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": "2024-06-20"})
    seed(lab, "none")
    lab.control("PUT /dialect", {"name": "stripe"})
    seed(lab, "none")
    assert [event["api_version"] for event in lab.webhooks()] == ["2024-06-20", "2026-12-16.endive"]


@pytest.mark.parametrize("version", ["", "basil", "2024-6-20", "2024-13-01", "2024-06-20.", "2024-06-20\n", 20240620])
def test_a_malformed_version_is_refused(shared_lab, version):
    answer = shared_lab.ask_control("PUT /dialect", {"name": "stripe", "api_version": version})
    assert (answer.status_code, answer.body["error"]["message"][:19]) == (400, "api_version must be")


@pytest.mark.parametrize(
    ("events", "requests", "embedded"), [("2022-08-01", "2022-11-15", True), ("2022-11-15", "2022-08-01", False)]
)
def test_an_events_shape_follows_its_own_version_and_not_the_requests(lab, events, requests, embedded):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": events})
    paid = lab.ok("POST /v1/payment_intents", CARD_PAYMENT, headers={"Stripe-Version": requests})
    refund = lab.ok("POST /v1/refunds", {"payment_intent": paid["id"]}, headers={"Stripe-Version": requests})
    intent, charge = carried(lab, "payment_intent.succeeded"), carried(lab, "charge.refunded")
    assert ("charges" in intent, "refunds" in charge, "charges" in paid) == (embedded, embedded, not embedded)
    if embedded:
        assert (intent["charges"]["data"][0]["id"], charge["refunds"]["data"][0]["id"]) == (charge["id"], refund["id"])


def test_the_ledger_names_a_card_as_the_dialect_offers_it(lab):
    chosen = lab.control("PUT /dialect", {"name": "stripe"})
    usual, other = chosen["payment_methods"]
    assert (usual, other) == (chosen["payment_method"], "pm_card_mastercard")
    attached = lab.ok(f"POST /v1/payment_methods/{other}/attach", {"customer": "cus_1"})["id"]
    seed(lab, "none")
    lab.pay()
    lab.pay(payment_method=other)
    lab.pay(payment_method=attached, customer="cus_1")
    lab.ok("POST /v1/charges", MONEY | {"source": "tok_mastercard"})
    found = [payment["payment_method"] for payment in lab.control("GET /ledger")["payments"]]
    assert found == [None, usual, other, other, other]


@pytest.mark.parametrize(("ending", "params"), [("capture", {}), ("capture", {"amount_to_capture": 1}), ("cancel", {})])
def test_an_authorisation_is_held_until_it_ends(lab, ending, params):
    payment = lab.pay(capture_method="manual")["id"]
    assert summary(lab)["held"] == 1000
    lab.ok(f"POST /v1/payment_intents/{payment}/{ending}", params)
    assert summary(lab)["held"] == 0


def test_the_lab_changes_a_price_with_no_event(lab):
    payment = seed(lab, "none")
    changed = lab.control(f"POST /payments/{payment}", {"amount": 900, "currency": "EUR"})
    assert (changed, changed["amount"], changed["currency"], len(lab.webhooks())) == (summary(lab), 900, "eur", 1)
    lab.control(f"POST /payments/{payment}/attempt")
    assert (lab.moved(), carried(lab, "charge.succeeded")["currency"]) == ([("C1", 900)], "eur")


@pytest.mark.parametrize("outcome", ["none", "declined", "processing"])
def test_a_description_shows_in_the_payment_and_its_charge(lab, outcome):
    payment = seed(lab, outcome)
    lab.control(f"POST /payments/{payment}", {"description": "Café 東京"})
    lab.control(
        "POST /resolve" if outcome == "processing" else f"POST /payments/{payment}/attempt", {"outcome": "succeeded"}
    )
    for event_type in ("charge.succeeded", "payment_intent.succeeded"):
        assert carried(lab, event_type)["description"] == "Café 東京"


@pytest.mark.parametrize(
    ("outcome", "change"),
    [
        ("processing", {"amount": 1, "description": "x"}),
        ("succeeded", {"currency": "eur"}),
        ("succeeded", {"description": "x"}),
    ],
)
def test_a_change_that_comes_too_late_is_refused_whole(lab, outcome, change):
    payment = seed(lab, outcome)
    before = lab.ok(f"GET /v1/payment_intents/{payment}")
    assert lab.ask_control(f"POST /payments/{payment}", change).status_code == 400
    assert lab.ok(f"GET /v1/payment_intents/{payment}") == before


@pytest.mark.parametrize(
    ("outcome", "change", "route", "body"),
    [
        ("none", "pay", "/payments/{}/attempt", {}),
        ("none", "processing", "/payments/{}/attempt", {"outcome": "processing"}),
        ("none", "decline", "/payments/{}/attempt", {"outcome": "declined"}),
        ("processing", "pay", "/resolve", {"outcome": "succeeded"}),
        ("processing", "decline", "/resolve", {"outcome": "failed"}),
        ("succeeded", "refund", "/refunds", None),
        ("succeeded", "fail_refund", "/refunds/R2/fail", {}),
    ],
)
def test_a_forecast_changes_nothing_and_comes_true(lab, outcome, change, route, body):
    def gist(entries):
        fields = ("status", "amount", "amount_refunded")
        return [(each["type"], each["change"], *map(each["event"]["data"]["object"].get, fields)) for each in entries]

    def state():
        return lab.control("GET /ledger"), lab.events(), lab.webhooks()

    payment = seed(lab, outcome)
    if outcome == "succeeded":
        for amount in (100, 200, 300):
            lab.control("POST /refunds", {"payment": payment, "amount": amount})
        lab.control("POST /refunds/R3/fail")
    before = state()
    forecast = lab.control(f"POST /payments/{payment}/forecast", {"change": change})["events"]
    assert (state(), {entry["change"] for entry in forecast}) == (before, {change})
    lab.control(f"POST {route.format(payment)}", {"payment": payment} if body is None else body)
    assert gist(lab.control(f"GET /webhook-events?after={len(before[2])}")["events"]) == gist(forecast)


@pytest.mark.parametrize(
    ("outcome", "change"),
    [
        ("none", "refund"),
        ("succeeded", "fail_refund"),
        ("succeeded", "decline"),
        ("processing", "processing"),
        ("none", "x"),
    ],
)
def test_a_change_that_cannot_happen_has_no_forecast(shared_lab, outcome, change):
    route = f"POST /payments/{seed(shared_lab, outcome)}/forecast"
    assert shared_lab.ask_control(route, {"change": change}).status_code == 400


def test_the_clock_goes_back_only_while_nothing_is_stored(lab, monkeypatch):
    def ahead_s(**move):
        answer = lab.control("POST /clock", move)
        return answer["now"] - answer["real_now"]

    monkeypatch.setattr(time, "time", lambda: 1_800_000_000.0)
    lab.control("PUT /dialect", {"name": "stripe"})
    assert (ahead_s(behind_s=60), ahead_s(behind_s=600), ahead_s(advance_s=100)) == (-60, -600, -500)
    seed(lab, "none")
    assert lab.webhooks()[0]["created"] == time.time() - 500
    assert (ahead_s(behind_s=600), ahead_s(behind_s=30), ahead_s(behind_s=0)) == (-500, -30, 0)
    assert (ahead_s(advance_s=5), ahead_s(behind_s=0)) == (5, 5)


@pytest.mark.parametrize("move", [{}, {"behind_s": -1}, {"behind_s": 3601}, {"behind_s": 1, "advance_s": 1}])
def test_the_clock_takes_one_move_within_bounds(shared_lab, move):
    assert shared_lab.ask_control("POST /clock", move).status_code == 400
