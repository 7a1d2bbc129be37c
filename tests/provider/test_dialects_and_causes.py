"""What lets the harness know no provider: the chosen dialect, who caused a movement, and what an event tells of."""

import re
from contextlib import closing

import pytest

from support.provider import CARD_PAYMENT, InProcess

MONEY = {"amount": 1000, "currency": "usd"}


def causes(lab):
    listed = [movement["caused_by"] for movement in lab.control("GET /ledger")["movements"]]
    assert [event["caused_by"] for event in lab.events("provider.moved")] == listed
    return listed


@pytest.mark.parametrize("name", ["stripe", "native"])
def test_choosing_a_dialect_gives_new_credentials(lab, name):
    first, second = (lab.control("PUT /dialect", {"name": name}) for _ in range(2))
    assert (first["name"], first["payment_method"]) == (name, "pm_card_visa")
    assert re.fullmatch("sk_test_[A-Z0-9]{24}", first["keys"]["tenant-1"])
    assert re.fullmatch("sk_test_tenant2[A-Z0-9]{17}", first["keys"]["tenant-2"])
    assert re.fullmatch("whsec_[A-Za-z0-9]{32}", first["webhook_secret"])
    assert first["webhook_secret"] != second["webhook_secret"]
    for account, key in first["keys"].items():
        assert key != second["keys"][account]
        lab.ok("POST /charges", MONEY, secret=key)
        lab.ok("POST /v1/payment_intents", CARD_PAYMENT, secret=key)
        assert [movement["account"] for movement in lab.control("GET /ledger")["movements"][-2:]] == [account] * 2


def test_an_unknown_dialect_is_refused_with_the_known_ones(lab):
    answer = lab.ask_control("PUT /dialect", {"name": "barter"})
    assert answer.status_code == 400
    assert "native, stripe" in answer.body["error"]["message"]


@pytest.mark.parametrize("chosen", [None, "native", "stripe"])
def test_the_chosen_dialect_words_errors_on_paths_that_nobody_owns(tmp_path, chosen):
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        if chosen:
            lab.control("PUT /dialect", {"name": chosen})
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        owners = {"/v1/payouts": "stripe", "/v2/core": "stripe", "/charges/C1/void": "native", "/payouts": chosen}
        for path, owner in owners.items():
            answer = lab.api(f"GET {path}")
            assert (answer.status_code, lab.last_answer()["result"]) == (404, "unmodelled")
            assert set(answer.body["error"]) == {"type" if owner == "stripe" else "code", "message"}


def test_each_movement_says_who_caused_it(lab):
    lab.ok("POST /charges", MONEY)
    paid = lab.control("POST /payments", MONEY)["id"]
    lab.control("POST /payments", MONEY | {"caused_by": "buyer"})
    for body in ({}, {"caused_by": "lab"}):
        lab.control(f"POST /payments/{lab.ok('POST /v1/payment_intents', MONEY)['id']}/attempt", body)
    for body in ({}, {"caused_by": "buyer"}):
        lab.control("POST /refunds", {"payment": paid, "amount": 100} | body)
    assert causes(lab) == ["target", "lab", "buyer", "buyer", "lab", "lab", "buyer"]
    assert [movement["seeded"] for movement in lab.control("GET /ledger")["movements"]] == [False] + [True] * 6
    assert lab.ask_control("POST /payments", MONEY | {"caused_by": "target"}).status_code == 400


def test_what_resolves_later_keeps_who_began_it(lab):
    lab.ok("POST /charges", MONEY, fault=lab.arm("processing"))
    payment = lab.control("POST /payments", MONEY | {"outcome": "none"})["id"]
    lab.control(f"POST /payments/{payment}/attempt", {"outcome": "processing"})
    lab.control("POST /resolve", {"outcome": "succeeded"})
    lab.ok("POST /refunds", {"charge": "C1", "amount": 100}, fault="f")
    lab.control("POST /resolve", {"outcome": "succeeded"})
    assert causes(lab) == ["target", "buyer", "target"]


def test_a_capture_is_caused_by_whoever_captures(lab):
    payment = lab.ok("POST /v1/payment_intents", MONEY | {"capture_method": "manual"})["id"]
    lab.control(f"POST /payments/{payment}/attempt")
    lab.ok(f"POST /v1/payment_intents/{payment}/capture")
    assert causes(lab) == ["target"]


def test_a_payment_names_its_request_and_its_ids_in_the_chosen_dialect(lab):
    made = lab.ok("POST /v1/payment_intents", MONEY, headers={"X-Paylab-Request": "r4"})
    made = lab.ok(f"POST /v1/payment_intents/{made['id']}/confirm", {"payment_method": "pm_card_visa"})
    unpaid = lab.control("POST /payments", MONEY | {"outcome": "none"})

    def column(name):
        return [payment[name] for payment in lab.control("GET /ledger")["payments"]]

    assert column("request") == ["r4", None]
    as_stripe = [
        {"payment_id": made["id"], "charge_id": made["latest_charge"]},
        {"payment_id": unpaid["id"], "charge_id": None},
    ]
    assert column("ids") == as_stripe
    lab.control("PUT /dialect", {"name": "native"})
    assert column("ids") == [{"payment_id": "C1", "charge_id": "C1"}, {"payment_id": None, "charge_id": None}]
    lab.control("PUT /dialect", {"name": "stripe"})
    assert column("ids") == as_stripe


def test_each_event_names_the_change_that_it_tells_of(lab):
    payment = lab.control("POST /payments", MONEY | {"outcome": "declined"})["id"]
    lab.control(f"POST /payments/{payment}/attempt", {"outcome": "processing"})
    forecast = lab.control(f"POST /payments/{payment}/forecast")["events"]
    lab.control("POST /resolve", {"outcome": "succeeded"})
    lab.control("POST /refunds", {"payment": payment, "outcome": "pending"})
    lab.control("POST /resolve", {"outcome": "succeeded"})
    lab.control("POST /refunds/R1/fail")
    for ending in ("capture", "cancel"):
        lab.ok(f"POST /v1/payment_intents/{lab.pay(capture_method='manual')['id']}/{ending}")
    entries = lab.control("GET /webhook-events")["events"]
    assert " ".join(entry["change"] for entry in entries) == (
        "open decline decline processing processing pay pay pay refund refund settle_refund settle_refund "
        "fail_refund fail_refund fail_refund open pay pay pay pay open pay pay cancel"
    )
    twin = lab.control(f"POST /webhook-events/{entries[-1]['id']}/twin")
    assert [entry["change"] for entry in (*forecast, twin)] == ["pay", "pay", "pay", "cancel"]
    for entry in (*entries, *forecast, twin):
        assert all(entry[name] == entry["event"][name] for name in ("id", "type", "created"))
