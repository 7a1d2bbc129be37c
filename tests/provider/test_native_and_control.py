import pytest

from support.provider import SECRET_KEY

MONEY = {"amount": 1000, "currency": "usd"}


def test_charge_refund_and_look_up(lab):
    charge = lab.api("POST /charges", {"amount": 1000, "currency": "USD", "reference": "é 1"}, key="k1")
    assert (charge.status_code, charge.body) == (201, {"id": "C1", "status": "succeeded", **MONEY, "reference": "é 1"})
    refund = lab.ok("POST /refunds", {"charge": "C1", "amount": 400}, key="k2")
    assert (refund["id"], refund["charge"], refund["amount"]) == ("R1", "C1", 400)
    assert lab.ok("GET /charges/C1") == charge.body
    assert lab.ok("GET /charges", {"reference": "é 1"})["data"] == [charge.body]
    assert lab.ok("GET /refunds", {"key": "k2"})["data"] == [refund]
    assert lab.ok("GET /charges", {"key": "k2"})["data"] == []
    assert lab.api("POST /refunds", {"charge": "C1", "amount": 601}).status_code == 400
    assert lab.api("GET /charges/C1", secret="sk_test_tenant2").status_code == 404


@pytest.mark.parametrize("amount", [0, -1, 10.5, 10.0, True, "1000", None, 10**8, [1000]])
def test_a_malformed_amount_moves_nothing(shared_lab, amount):
    answer = shared_lab.api("POST /charges", MONEY | {"amount": amount})
    assert (answer.status_code, answer.body["error"]["code"]) == (400, "INVALID_REQUEST")
    assert shared_lab.moved() == []


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"\xff", b"[" * 100_000, rb'{"amount":1,"currency":"usd","reference":"\ud800"}'], ids=range(5)
)
def test_a_malformed_body_is_refused(shared_lab, body):
    assert shared_lab.api("POST /charges", raw=body).status_code == 400
    assert shared_lab.last_answer()["result"] == "refused"


def test_one_charge_tells_its_story_in_order(lab):
    lab.ok("POST /charges", MONEY, key="k", headers={"X-Paylab-Request": "r1"})
    received, moved, answered = events = lab.events()
    assert [(event["seq"], event["request"]) for event in events] == [(1, "r1"), (2, "r1"), (3, "r1")]
    assert received["clock_ns"] <= moved["clock_ns"] <= answered["clock_ns"]
    assert (received["method"], received["path"], received["key"]) == ("POST", "/charges", "k")
    assert lab.control("GET /ledger")["movements"][0].items() <= moved.items()
    assert (moved["id"], moved["kind"], moved["seeded"]) == ("C1", "charge", False)
    assert (answered["status"], answered["result"], answered["stored"]) == (201, "ok", True)
    assert lab.control("GET /events?after=2")["events"] == [answered]


def test_the_ledger_can_bring_the_new_events_with_it(lab):
    assert lab.control("GET /ledger?after=0")["last_webhook_seq"] == 0
    lab.ok("POST /charges", MONEY, key="k")
    plain, both = lab.control("GET /ledger"), lab.control("GET /ledger?after=1")
    assert "events" not in plain
    assert plain.items() <= both.items()
    assert both["events"] == lab.events()[1:] != []
    assert both["last_webhook_seq"] == lab.control("GET /webhook-events")["events"][-1]["seq"]


def test_the_control_api_needs_its_token_and_its_own_port(lab):
    assert lab.ask_control("GET /health", token="").body == {"ok": True}
    assert lab.ask_control("GET /ledger", token=SECRET_KEY).status_code == 401
    assert lab.api("GET /ledger").status_code == 404


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("PUT /faults/f", {"kind": "meteor"}),
        ("PUT /faults/f", {"kind": "decline", "scop": "all"}),
        ("POST /payments", {"amount": "10.00", "currency": "usd"}),
        ("GET /events?after=x", None),
    ],
)
def test_a_bad_control_request_is_refused(shared_lab, route, body):
    assert shared_lab.ask_control(route, body).status_code == 400


def test_a_seeded_payment_is_seen_in_both_dialects(lab):
    payment = lab.control("POST /payments", MONEY | {"metadata": {"order_id": "order-1"}})
    assert (payment["charge"], payment["status"], payment["paid"]) == ("C1", "succeeded", 1000)
    charge = lab.ok(f"GET /v1/charges/{payment['charge_id']}")
    assert (charge["payment_intent"], charge["metadata"]) == (payment["id"], {"order_id": "order-1"})
    assert lab.ok("GET /charges/C1")["amount"] == 1000
    assert lab.control("GET /ledger")["movements"][0]["seeded"]


def test_seeded_changes_make_the_events_that_stripe_would_send(lab):
    payment = lab.control("POST /payments", MONEY | {"outcome": "declined"})["id"]
    lab.control(f"POST /payments/{payment}/attempt", {"outcome": "processing"})
    lab.control("POST /resolve", {"outcome": "succeeded"})
    lab.control("POST /refunds", {"payment": payment, "amount": 300, "outcome": "succeeded"})
    lab.control("POST /refunds", {"payment": payment, "amount": 200, "outcome": "pending"})
    lab.control("POST /resolve", {"outcome": "succeeded"})
    lab.control("POST /refunds/R1/fail")
    events = lab.webhooks()
    assert [(event["type"], event["data"]["object"]["status"]) for event in events] == [
        ("payment_intent.created", "requires_payment_method"),
        ("charge.failed", "failed"),
        ("payment_intent.payment_failed", "requires_payment_method"),
        ("charge.pending", "pending"),
        ("payment_intent.processing", "processing"),
        ("charge.succeeded", "succeeded"),
        ("charge.updated", "succeeded"),
        ("payment_intent.succeeded", "succeeded"),
        ("refund.created", "succeeded"),
        ("charge.refunded", "succeeded"),
        ("refund.created", "pending"),
        ("charge.refunded", "succeeded"),
        ("refund.updated", "succeeded"),
        ("charge.refund.updated", "succeeded"),
        ("refund.updated", "failed"),
        ("charge.refund.updated", "failed"),
        ("refund.failed", "failed"),
    ]
    totals = [event["data"]["object"]["amount_refunded"] for event in events if event["type"] == "charge.refunded"]
    assert totals == [300, 500]
    ledger = lab.control("GET /ledger")
    assert [(m["id"], m["reversed"]) for m in ledger["movements"]] == [("C1", False), ("R1", True), ("R2", False)]
    assert ledger["payments"][0]["refunded"] == 200
    assert [event["id"] for event in lab.events("provider.reversed")] == ["R1"]


def test_a_twin_is_the_same_change_under_a_new_id(lab):
    lab.control("POST /payments", MONEY)
    first = lab.webhooks()[-1]
    twin = lab.control(f"POST /webhook-events/{first['id']}/twin")
    assert twin["event"]["id"] != first["id"]
    assert twin["event"] | {"id": first["id"]} == first
    assert lab.control("GET /webhook-events?after=4")["events"] == [twin]
    assert lab.ok(f"GET /v1/events/{twin['event']['id']}") == twin["event"]
