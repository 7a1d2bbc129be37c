"""Products and prices, tokens, SetupIntents, 3-D Secure and disputes."""

import pytest

from support.provider import CARD_PAYMENT

MONEY = {"amount": 1000, "currency": "usd"}
CARD = {"number": "4242424242424242", "exp_month": 1, "exp_year": 2040}


def test_a_plan_is_a_price_and_its_id_is_free_once_it_is_deleted(lab):
    product = lab.ok("POST /v1/products", {"name": "Gold"})["id"]
    plan = MONEY | {"id": "gold", "interval": "month", "product": product}
    lab.ok("POST /v1/plans", plan)
    assert lab.ok("GET /v1/prices/gold", {"expand": ["product"]})["product"]["name"] == "Gold"
    assert lab.api("POST /v1/plans", plan).body["error"]["code"] == "resource_already_exists"
    assert lab.api(f"DELETE /v1/products/{product}").status_code == 400
    assert lab.api("GET /v1/plans/gold", secret="sk_test_tenant2").status_code == 404
    assert lab.ok("DELETE /v1/plans/gold") == {"id": "gold", "object": "plan", "deleted": True}
    assert lab.api("GET /v1/prices/gold").status_code == 404
    assert lab.ok("POST /v1/plans", plan | {"amount": 7})["amount"] == 7


def test_an_update_says_what_changed_and_no_change_says_nothing(lab):
    first, customer = lab.price(interval=None, lookup_key="pro"), lab.customer(None)
    second = lab.price(interval=None)
    assert lab.api(f"POST /v1/prices/{second}", {"lookup_key": "pro"}).status_code == 400
    known = len(lab.webhooks())
    lab.ok(f"POST /v1/prices/{second}", {"lookup_key": "pro", "transfer_lookup_key": True})
    for _ in range(2):
        lab.ok(f"POST /v1/customers/{customer}", {"metadata": {"object": "invoice", "paid": "yes"}})
    assert [(each["data"]["object"]["id"], each["data"]["previous_attributes"]) for each in lab.webhooks()[known:]] == [
        (first, {"lookup_key": "pro"}),
        (second, {"lookup_key": None}),
        (customer, {"metadata": {"object": None, "paid": None}}),
    ]
    assert [each["id"] for each in lab.ok("GET /v1/prices", {"lookup_keys": ["pro"]})["data"]] == [second]


def test_a_token_is_good_once(lab):
    assert lab.ok("GET /v1/tokens/tok_amex")["card"]["last4"] == "0005"
    token = lab.ok("POST /v1/tokens", {"card": CARD})
    assert lab.ok("POST /v1/charges", MONEY | {"source": token["id"]})["source"]["id"] == token["card"]["id"]
    assert lab.api("POST /v1/charges", MONEY | {"source": token["id"]}).body["error"]["code"] == "token_already_used"


@pytest.mark.parametrize(
    ("card", "code"),
    [
        ({"number": "4242424242424241"}, "incorrect_number"),
        ({"exp_month": 13}, "invalid_expiry_month"),
        ({"number": "4000000000000002"}, "card_declined"),
    ],
)
def test_a_bad_card_makes_no_customer(shared_lab, card, code):
    answer = shared_lab.api("POST /v1/customers", {"source": CARD | card})
    assert (answer.status_code, answer.body["error"]["type"], answer.body["error"]["code"]) == (402, "card_error", code)
    assert shared_lab.ok("GET /v1/customers")["data"] == []


def test_sources_follow_one_another_as_the_default(lab):
    path = f"/v1/customers/{lab.customer(None)}"
    first, second = (lab.ok(f"POST {path}/sources", {"source": token})["id"] for token in ("tok_visa", "tok_amex"))
    assert lab.ok(f"POST {path}/sources/{first}", {"exp_year": 2050})["exp_year"] == 2050
    assert lab.ok(f"GET {path}")["default_source"] == first
    lab.ok(f"DELETE {path}/sources/{first}")
    old = lab.ok(f"GET {path}", headers={"Stripe-Version": "2019-12-03"})
    assert [old["default_source"]] == [each["id"] for each in old["sources"]["data"]] == [second]


@pytest.mark.parametrize(
    ("change", "status", "code", "moved"),
    [
        ("pass_challenge", "succeeded", None, 1),
        ("fail_challenge", "requires_payment_method", "payment_intent_authentication_failure", 0),
    ],
)
def test_no_money_moves_until_3d_secure_is_passed(lab, change, status, code, moved):
    payment = lab.pay(payment_method="pm_card_threeDSecure2Required")
    assert (payment["status"], payment["next_action"]["type"], lab.moved()) == ("requires_action", "use_stripe_sdk", [])
    lab.change("payments", payment["id"], change)
    later = lab.ok(f"GET /v1/payment_intents/{payment['id']}")
    assert (later["status"], later["next_action"], (later["last_payment_error"] or {}).get("code")) == (
        status,
        None,
        code,
    )
    assert [each["caused_by"] for each in lab.listed("movements")] == ["buyer"] * moved
    assert lab.ask_control(f"POST /payments/{payment['id']}/change", {"change": "pass_challenge"}).status_code == 400


def test_manual_confirmation_needs_the_target_again_after_3d_secure(lab):
    payment = lab.pay(payment_method="pm_card_authenticationRequired", confirmation_method="manual")
    assert (lab.change("payments", payment["id"], "pass_challenge"), lab.moved()) == ([], [])
    assert lab.ok(f"POST /v1/payment_intents/{payment['id']}/confirm")["status"] == "succeeded"


@pytest.mark.parametrize(("card", "status"), [("authenticationRequiredOnSetup", 200), ("authenticationRequired", 402)])
def test_a_card_that_was_set_up_may_pay_off_session(lab, card, status):
    owner = {"customer": lab.customer(None)}
    setup = lab.ok("POST /v1/setup_intents", owner | {"payment_method": f"pm_card_{card}", "confirm": True})
    assert lab.change("setups", setup["id"], "pass_challenge") == ["payment_method.attached", "setup_intent.succeeded"]
    answer = lab.api(
        "POST /v1/payment_intents",
        CARD_PAYMENT | owner | {"payment_method": setup["payment_method"], "off_session": True},
    )
    assert (answer.status_code, answer.body.get("error", {}).get("code")) == (
        status,
        "authentication_required" if status == 402 else None,
    )


def test_a_bank_debit_is_delayed_and_other_types_cannot_pay(lab):
    assert (
        lab.pay(payment_method="pm_usBankAccount_success", payment_method_types=["us_bank_account"])["status"]
        == "processing"
    )
    lab.api(
        "POST /v1/payment_intents",
        CARD_PAYMENT | {"payment_method": lab.ok("POST /v1/payment_methods", {"type": "alipay"})["id"]},
    )
    assert (lab.last_answer()["result"], lab.moved()) == ("unmodelled", [])
    lab.control("POST /resolve", {"outcome": "succeeded"})
    assert lab.moved() == [("C1", 1000)]


@pytest.mark.parametrize(
    ("change", "status", "balance", "refund"), [("win", "won", 1000, 200), ("lose", "lost", 400, 400)]
)
def test_a_dispute_holds_the_money_until_it_is_won(lab, change, status, balance, refund):
    payment = lab.pay()
    assert lab.change("payments", payment["id"], "dispute", amount=600) == [
        "charge.dispute.created",
        "charge.dispute.funds_withdrawn",
    ]
    (dispute,) = lab.listed("disputes")
    assert (dispute["payment"], dispute["amount"], dispute["status"]) == (payment["id"], 600, "open")
    assert lab.ok(f"GET /v1/charges/{payment['latest_charge']}")["disputed"]
    assert lab.api("POST /v1/refunds", {"payment_intent": payment["id"]}).body["error"]["code"] == "charge_disputed"
    assert lab.change("disputes", dispute["id"], change)[-1] == "charge.dispute.closed"
    assert (lab.listed("disputes")[0]["status"], lab.ok("GET /v1/balance")["available"][0]["amount"]) == (
        status,
        balance,
    )
    assert lab.api("POST /v1/refunds", {"payment_intent": payment["id"]}).status_code == refund
    assert lab.ask_control(f"POST /disputes/{dispute['id']}/change", {"change": "win"}).status_code == 400


def test_an_endpoints_secret_is_shown_once(lab):
    made = lab.ok(
        "POST /v1/webhook_endpoints", {"url": "https://shop.example/hook", "enabled_events": ["invoice.paid"]}
    )
    changed = lab.ok(f"POST /v1/webhook_endpoints/{made['id']}", {"disabled": True})
    assert (made["secret"][:6], "secret" in changed, changed["status"]) == ("whsec_", False, "disabled")
