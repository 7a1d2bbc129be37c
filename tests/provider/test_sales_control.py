"""Sessions and subscriptions as the lab makes, changes, forecasts and reads them."""

import random
from contextlib import closing

import pytest

from paylab.trace import events as ev
from paylab_provider.dialects.stripe.subjects import SUBJECTS
from support.provider import InProcess

BASIC = {"id": "price_basic", "amount": 1500, "currency": "usd", "interval": "month"}


@pytest.fixture
def lab(lab):
    for price in (BASIC, BASIC | {"id": "price_plus", "amount": 4000}):
        lab.control("POST /prices", price)
    return lab


def play(lab, kind, record_id, change, **settings):
    """Makes a change, and checks that its forecast told the same and changed nothing."""
    path, body = f"POST /{kind}/{record_id}", {"change": change, **settings}
    before = lab.control("GET /ledger"), lab.events(), lab.webhooks()
    forecast = lab.control(f"{path}/forecast", body)["events"]
    assert (lab.control("GET /ledger"), lab.events(), lab.webhooks()) == before
    made = lab.change(kind, record_id, change, **settings)
    assert made == [entry["type"] for entry in forecast]
    return made


@pytest.mark.parametrize(
    ("changes", "status", "told", "moved"),
    [
        ("pay", "complete", "completed", 1),
        ("decline challenge fail_challenge challenge pass_challenge", "complete", "completed", 1),
        ("processing", "processing", "completed", 0),
        ("processing pay", "complete", "completed async_payment_succeeded", 1),
        ("processing decline", "failed", "completed async_payment_failed", 0),
        ("decline expire", "expired", "expired", 0),
    ],
)
@pytest.mark.parametrize(
    "sells", [{"amount": 1500, "currency": "usd"}, {"price": "price_basic"}], ids=["payment", "subscription"]
)
def test_a_buyer_at_a_session(lab, sells, changes, status, told, moved):
    session = lab.control("POST /sessions", sells | {"metadata": {"order": 7}})
    types = [each for change in changes.split() for each in play(lab, "sessions", session["id"], change)]
    assert [each for each in types if each.startswith("checkout")] == [
        f"checkout.session.{name}" for name in told.split()
    ]
    ledger = lab.control("GET /ledger")
    (summary,), (payment,) = ledger["sessions"], ledger["payments"]
    assert (summary["status"], summary["payment"], summary["metadata"]) == (status, payment["id"], {"order": "7"})
    assert [(each["amount"], each["caused_by"]) for each in ledger["movements"]] == [(1500, "buyer")] * moved
    for holder in ledger["subscriptions"] if "price" in sells else [payment]:
        assert holder["metadata"] == {"order": "7"}
    assert [each["status"] for each in ledger["subscriptions"]].count("active") == moved * ("price" in sells)
    for entry in lab.control("GET /webhook-events")["events"]:
        assert entry["customer"] == session["customer"]
        if entry["type"].startswith(("charge", "checkout", "payment_intent", "invoice.paid")):
            assert (entry["session"], entry["payment"]) == (session["id"], payment["id"])


@pytest.mark.parametrize(
    ("version", "statuses"), [("2024-06-20", ["incomplete", "active"]), ("2025-08-27.basil", ["active"])]
)
def test_the_version_decides_whether_a_subscription_is_told_before_it_is_paid(lab, version, statuses):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": version, "events": ["customer.subscription.*"]})
    lab.change("sessions", lab.control("POST /sessions", {"price": "price_basic"})["id"], "pay")
    assert [event["data"]["object"]["status"] for event in lab.webhooks()] == statuses


@pytest.mark.parametrize(
    ("settings", "steps", "paid"),
    [
        ({}, "decline:unpaid pay:active renew:active", [1500, 1500]),
        ({}, "challenge:unpaid pass_challenge:active renew:active", [1500, 1500]),
        ({}, "lapse:expired", []),
        ({"trial_days": 7}, "renew:active", [0, 1500]),
        ({}, "pay:active fail_renewal:past_due fail_retry:past_due retry:active", [1500, 1500]),
        ({}, "pay:active fail_renewal:past_due pay:active", [1500, 1500]),
        ({}, "pay:active fail_renewal:past_due lapse:canceled", [1500]),
        ({}, "pay:active cancel_at_period_end:active renew:canceled", [1500]),
        ({}, "pay:active cancel_at_period_end:active resume:active renew:active cancel:canceled", [1500, 1500]),
    ],
)
def test_a_subscriptions_life(lab, settings, steps, paid):
    made = lab.control("POST /subscriptions", {"price": "price_basic", **settings})
    assert made["status"] == ("trialing" if settings else "unpaid")
    for change, status in (step.split(":") for step in steps.split()):
        play(lab, "subscriptions", made["id"], change)
        assert lab.listed("subscriptions")[0]["status"] == status, change
    assert [(each["subscription"], each["paid"]) for each in lab.listed("invoices")] == [
        (made["id"], each) for each in paid
    ]


def test_a_trial_from_a_session_saves_the_card_and_the_harness_reads_it_all(lab):
    session = lab.control("POST /sessions", {"price": "price_basic", "trial_days": 7})
    for change in ("decline", "challenge", "pass_challenge"):
        play(lab, "sessions", session["id"], change)
    subscription = lab.listed("sessions")[0]["subscription"]
    play(lab, "subscriptions", subscription, "renew")
    play(lab, "subscriptions", subscription, "change_plan", price="price_plus", prorate="never")
    play(lab, "subscriptions", subscription, "renew")
    ledger = ev.LedgerDumped.model_validate(lab.control("GET /ledger") | {"when": "final"})
    assert [(each.amount, each.caused_by) for each in ledger.movements] == [(1500, "timer"), (4000, "timer")]
    assert [ev.ProviderMoved.model_validate(each).id for each in lab.events("provider.moved")] == ["C1", "C2"]


def test_a_subscription_starts_once_and_belongs_to_the_request_that_made_it(lab):
    customer = lab.control("POST /customers", {"email": "order-1@example.com", "card": True})["id"]
    asked = {"customer": customer, "items[0][price]": "price_basic", "payment_behavior": "default_incomplete"}
    made = lab.ok("POST /v1/subscriptions", asked, key="first")
    assert lab.events("provider.subscribed") == []

    for change in ("pay", "fail_renewal", "pay"):
        lab.change("subscriptions", made["id"], change)

    (started,) = map(ev.ProviderSubscribed.model_validate, lab.events("provider.subscribed"))
    assert (started.id, started.key, started.seeded, started.amount) == (made["id"], "first", False, 1500)
    assert started.payment == lab.listed("invoices")[0]["payment"]


@pytest.mark.parametrize(("off_session", "status"), [({}, 200), ({"off_session": "true"}, 402)])
def test_the_challenge_fault_leaves_any_card_unpaid(lab, off_session, status):
    lab.arm("challenge", scope="all")
    asked = {"amount": 1000, "currency": "usd", "confirm": "true", "payment_method": "pm_card_visa"}

    assert lab.api("POST /v1/payment_intents", asked | off_session).status_code == status
    assert (lab.moved(), len(lab.events("provider.fault"))) == ([], 1)


def test_timers_outlive_a_restart(tmp_path):
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        session = lab.checkout()
    with closing(InProcess(tmp_path / "ledger.sqlite")) as lab:
        lab.advance(days=2)
        last = lab.webhooks()[-1]
        assert (last["type"], last["created"]) == ("checkout.session.expired", session["expires_at"])


def test_a_session_in_setup_mode_saves_a_card(lab):
    session = lab.checkout("setup", customer=(customer := lab.customer(None)))
    lab.change("sessions", session["id"], "pay")
    done = lab.ok(f"GET /v1/checkout/sessions/{session['id']}", {"expand": ["setup_intent.payment_method"]})
    assert (done["status"], done["payment_status"], lab.moved()) == ("complete", "no_payment_required", [])
    assert done["setup_intent"]["payment_method"]["customer"] == customer


def test_a_session_with_a_manual_capture_is_paid_by_the_capture(lab):
    path = "/v1/checkout/sessions/" + (session := lab.checkout(payment_intent_data={"capture_method": "manual"}))["id"]
    lab.change("sessions", session["id"], "pay")
    held = lab.ok(f"GET {path}")
    assert (held["status"], held["payment_status"], lab.moved()) == ("complete", "unpaid", [])
    lab.ok(f"POST /v1/payment_intents/{held['payment_intent']}/capture")
    assert (lab.ok(f"GET {path}")["payment_status"], lab.moved()) == ("paid", [("C1", 1500)])


def test_a_sessions_total_is_what_its_first_invoice_charges(lab):
    coupon = lab.ok("POST /v1/coupons", {"percent_off": 12.5})["id"]
    lines = [{"price": "price_basic", "quantity": 3}, {"price": lab.price(999, None), "quantity": 1}]
    session = lab.checkout("subscription", line_items=lines, discounts=[{"coupon": coupon}])
    lab.change("sessions", session["id"], "pay")
    assert (session["amount_subtotal"], session["amount_total"], lab.moved()) == (5499, 4812, [("C1", 4812)])


@pytest.mark.parametrize(
    "params",
    [
        {"mode": "subscription"},
        {"success_url": "https://a.example/\r\nSet-Cookie: a"},
        {"success_url": "done"},
        {"expires_at": 5},
        {"customer": "cus_1", "customer_email": "a@example.com"},
        {"subscription_data": {"trial_period_days": 1}},
    ],
)
def test_a_session_that_stripe_would_refuse(shared_lab, params):
    usual = {"mode": "payment", "line_items": [{"price": shared_lab.price(interval=None), "quantity": 1}]}
    assert shared_lab.api("POST /v1/checkout/sessions", usual | params).status_code == 400
    assert (shared_lab.last_answer()["result"], shared_lab.listed("sessions")) == ("refused", [])


def test_the_control_api_refuses_what_cannot_be(lab):
    path = "/subscriptions/" + lab.control("POST /subscriptions", {"price": "price_basic"})["id"]
    lab.change("sessions", lab.control("POST /sessions", {"price": "price_basic"})["id"], "decline")
    before = lab.control("GET /ledger")
    for route, body, status in [
        (f"/payments/{before['sessions'][0]['payment']}/attempt", {}, 400),
        ("/prices", BASIC, 400),
        ("/sessions", {}, 400),
        ("/sessions", {"price": "price_none"}, 400),
        ("/sessions/cs_none/change", {}, 404),
        ("/things/1/change", {}, 404),
        (f"{path}/change", {"change": "renew"}, 400),
        (f"{path}/change", {"change": "cancel", "price": "price_plus"}, 400),
        (f"{path}/forecast", {"change": "win"}, 400),
    ]:
        assert lab.ask_control(f"POST {route}", body).status_code == status, route
    assert lab.control("GET /ledger") == before


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_changes_breaks_the_provider_or_its_books(lab, seed):
    """A timer that raised would stop every later request, so this mixes the clock with all that can go before it."""
    dice = random.Random(seed)
    lab.control("PUT /dialect", {"name": "stripe", "api_version": dice.choice(["2019-12-03", "2026-12-16.endive"])})
    prices = ["price_basic", "price_plus", lab.price(0), lab.price(20, "week"), lab.price(9000, "year")]
    coupon = lab.ok("POST /v1/coupons", {"amount_off": 1490, "currency": "usd"})["id"]
    cards = [
        None,
        "pm_card_visa",
        "pm_card_chargeCustomerFail",
        "pm_card_authenticationRequired",
        "pm_card_createDispute",
    ]
    customers = [lab.customer(card) for card in (*cards, "pm_usBankAccount_success")]

    def pick(path):
        found = lab.ok(f"GET /v1/{path}", {"limit": 4} | ({"status": "all"} if path == "subscriptions" else {}))
        return dice.choice([each["id"] for each in found["data"]] or ["none"])

    def terms():
        soon = lab.advance() + dice.randint(100, 20 * 86400)
        choices = {
            "plan": dice.choice(prices),
            "quantity": dice.randint(0, 3),
            "trial_end": dice.choice(["now", soon]),
            "cancel_at": dice.choice(["", soon]),
            "cancel_at_period_end": dice.random() < 0.5,
            "billing_cycle_anchor": dice.choice(["now", soon]),
            "coupon": coupon,
            "pause_collection": dice.choice(
                ["", {"behavior": "void"}, {"behavior": "keep_as_draft", "resumes_at": soon}]
            ),
            "payment_behavior": dice.choice(["default_incomplete", "error_if_incomplete"]),
            "proration_behavior": dice.choice(["none", "always_invoice"]),
            "trial_settings": {"end_behavior": {"missing_payment_method": dice.choice(["pause", "cancel"])}},
        }
        sent = {"collection_method": "send_invoice", "days_until_due": 2} if dice.random() < 0.1 else {}
        return dict(dice.sample(list(choices.items()), dice.randint(0, 2))) | sent

    def change(kind, path):
        return lab.ask_control(
            f"POST /{kind}/{pick(path)}/change", {"change": dice.choice(list(SUBJECTS[kind].changes))}
        )

    def owner():
        return {"customer": dice.choice(customers)}

    steps = [
        lambda: lab.api("POST /v1/subscriptions", owner() | {"plan": dice.choice(prices)} | terms()),
        lambda: lab.api(f"POST /v1/subscriptions/{pick('subscriptions')}", terms()),
        lambda: lab.api(f"POST /v1/subscriptions/{pick('subscriptions')}/resume"),
        lambda: lab.api(
            f"DELETE /v1/subscriptions/{pick('subscriptions')}", {dice.choice(["prorate", "invoice_now"]): True}
        ),
        lambda: lab.api("POST /v1/invoiceitems", owner() | {"amount": dice.randint(-3000, 900), "currency": "usd"}),
        lambda: lab.api(
            "POST /v1/invoices", owner() | {"auto_advance": True, "pending_invoice_items_behavior": "include"}
        ),
        lambda: lab.api("POST /v1/invoices/create_preview", owner()),
        lambda: lab.api(
            f"POST /v1/invoices/{pick('invoices')}/{dice.choice(['pay', 'void', 'finalize', 'mark_uncollectible'])}"
        ),
        lambda: lab.api(f"DELETE /v1/customers/{dice.choice(customers) if dice.random() < 0.2 else 'none'}"),
        lambda: lab.ask_control("POST /sessions", owner() | {"price": dice.choice(prices)}),
        lambda: lab.ask_control("POST /resolve", {"outcome": dice.choice(["succeeded", "failed"])}),
        lambda: lab.ask_control("POST /clock", {"advance_s": dice.choice([3600, 86400, 9 * 86400])}),
        lambda: change("sessions", "checkout/sessions"),
        lambda: change("subscriptions", "subscriptions"),
        lambda: change("payments", "payment_intents"),
    ]
    for step in dice.choices(steps, [4, 4, 1, 1, 1, 1, 1, 2, 1, 2, 1, 2, 4, 3, 1], k=70):
        assert step().status_code < 500
    lab.advance(days=40)
    ledger = lab.control("GET /ledger")
    charged = [(each["payment"], each["amount"]) for each in ledger["movements"] if each["kind"] == "charge"]
    assert sorted(charged) == sorted((each["payment"], each["paid"]) for each in ledger["invoices"] if each["paid"])
