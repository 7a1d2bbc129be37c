import pytest

from paylab.money import decimal_text
from support.provider import CARD_PAYMENT

INTENTS = "/v1/payment_intents"
MONEY = {"amount": 1000, "currency": "usd"}


def ids(listed):
    return [item["id"] for item in listed["data"]]


def test_create_update_then_confirm(lab):
    payment = lab.ok(f"POST {INTENTS}", MONEY | {"metadata": {"a": "1", "b": "2"}})
    path = f"{INTENTS}/{payment['id']}"
    assert payment["status"] == "requires_payment_method"
    assert lab.api(f"POST {path}/confirm").status_code == 400
    changes = {"amount": 1200, "payment_method": "pm_card_visa", "metadata": {"a": "", "0": "x"}}
    assert lab.ok(f"POST {path}", changes)["status"] == "requires_confirmation"
    assert lab.moved() == []
    paid = lab.ok(f"POST {path}/confirm", {"expand": ["latest_charge"]})
    assert paid["latest_charge"]["metadata"] == paid["metadata"] == {"b": "2", "0": "x"}
    for route, params in ((f"{path}/confirm", {}), (f"{path}/cancel", {}), (f"{path}/capture", {}), (path, MONEY)):
        error = lab.api(f"POST {route}", params).body["error"]
        assert (error["code"], error["payment_intent"]["status"]) == ("payment_intent_unexpected_state", "succeeded")
    assert lab.ok(f"POST {path}", {"metadata": ""})["metadata"] == {}
    assert lab.moved() == [("C1", 1200)]


def test_what_ordinary_code_passes_is_accepted(lab):
    echoed = {
        "description": "Order 1 & 2 = 3 €",
        "receipt_email": "a@example.com",
        "statement_descriptor": "SHOP",
        "statement_descriptor_suffix": "1",
        "payment_method_types": ["card", "link"],
        "customer": "cus_known_elsewhere",
        "setup_future_usage": "off_session",
        "capture_method": "automatic",
        "confirmation_method": "manual",
        "transfer_group": "g",
    }
    payment = lab.pay(
        **echoed,
        automatic_payment_methods={"enabled": True, "allow_redirects": "never"},
        off_session="recurring",
        return_url="https://shop.example/done",
        error_on_requires_action=True,
        shipping={"name": "A", "address": {"line1": "1 Road"}},
        payment_method_options={"card": {"request_three_d_secure": "automatic"}, "klarna": {"preferred_locale": "x"}},
        on_behalf_of="",
    )
    assert echoed.items() <= payment.items()
    assert lab.ok(f"GET /v1/payment_methods/{payment['payment_method']}")["customer"] == "cus_known_elsewhere"
    assert lab.moved() == [("C1", 1000)]


def test_a_declined_payment_can_be_paid_with_another_card(lab):
    answer = lab.api(f"POST {INTENTS}", CARD_PAYMENT | {"payment_method": "pm_card_chargeDeclinedInsufficientFunds"})
    error = answer.body["error"]
    assert (answer.status_code, error["type"], error["decline_code"]) == (402, "card_error", "insufficient_funds")
    path = f"{INTENTS}/{error['payment_intent']['id']}"
    assert lab.ok(f"GET {path}")["last_payment_error"]["charge"] == error["charge"]
    assert lab.ok(f"POST {path}/confirm", {"payment_method": "pm_card_visa"})["last_payment_error"] is None
    assert lab.moved() == [("C1", 1000)]


def test_the_capture_moves_the_money_and_caps_refunds(lab):
    payment = lab.pay(capture_method="manual")
    capture, refund = f"POST {INTENTS}/{payment['id']}/capture", {"payment_intent": payment["id"]}
    assert (payment["status"], payment["amount_capturable"], lab.moved()) == ("requires_capture", 1000, [])
    assert lab.api("POST /v1/refunds", refund).status_code == 400
    assert lab.api(capture, {"amount_to_capture": 1001}).status_code == 400
    assert lab.ok(capture, {"amount_to_capture": 700}, headers={"X-Paylab-Request": "r2"})["amount_received"] == 700
    assert lab.events("provider.moved")[0]["request"] == "r2"
    assert [event["type"] for event in lab.webhooks()][-2:] == ["charge.captured", "payment_intent.succeeded"]
    lab.ok("POST /v1/refunds", refund)
    assert lab.moved() == [("C1", 700), ("R1", 700)]


def test_a_cancelled_authorisation_cannot_be_captured(lab):
    path = f"{INTENTS}/{lab.pay(capture_method='manual')['id']}"
    assert lab.ok(f"POST {path}/cancel", {"cancellation_reason": "abandoned"})["cancellation_reason"] == "abandoned"
    assert lab.api(f"POST {path}/capture").status_code == 400
    assert (lab.webhooks()[-1]["type"], lab.moved()) == ("payment_intent.canceled", [])


def test_refunds_stop_at_the_balance(lab):
    payment, other = lab.pay(), lab.pay()
    refund = {"payment_intent": payment["id"]}
    part = lab.ok("POST /v1/refunds", refund | {"amount": 300, "reason": "duplicate", "metadata": {"n": "1"}})
    for amount in (701, 0, "", -1):
        assert lab.api("POST /v1/refunds", refund | {"amount": amount}).status_code == 400
    rest = lab.ok(f"POST /v1/charges/{payment['latest_charge']}/refunds")
    assert lab.api("POST /v1/refunds", refund).body["error"]["code"] == "charge_already_refunded"
    assert lab.moved()[2:] == [("R1", 300), ("R2", 700)]
    assert lab.ok(f"GET /v1/refunds/{part['id']}") == part
    assert ids(lab.ok("GET /v1/refunds", refund)) == [rest["id"], part["id"]]
    assert ids(lab.ok("GET /v1/refunds", {"charge": other["latest_charge"]})) == []
    charge = lab.ok(f"GET /v1/charges/{payment['latest_charge']}", {"expand": ["refunds"]})
    assert (charge["refunded"], charge["amount_refunded"], len(charge["refunds"]["data"])) == (True, 1000, 2)
    assert lab.ok("GET /v1/balance")["available"] == [{"amount": 1000, "currency": "usd"}]


def test_the_older_charges_api(lab):
    held = lab.ok("POST /v1/charges", MONEY | {"source": "tok_amex", "capture": False, "metadata": {"n": "1"}})
    assert (held["captured"], held["payment_intent"], held["source"]["last4"], lab.moved()) == (False, None, "0005", [])
    assert lab.ok(f"POST /v1/charges/{held['id']}/capture", {"amount": 900})["metadata"] == {"n": "1"}
    assert lab.api(f"POST /v1/charges/{held['id']}/capture").body["error"]["code"] == "charge_already_captured"
    assert lab.api("POST /v1/charges", MONEY | {"source": "tok_chargeDeclined"}).status_code == 402
    customer = lab.ok("POST /v1/customers", {"source": "tok_visa"})
    lab.ok("POST /v1/charges", MONEY | {"customer": customer["id"]})
    assert lab.moved() == [("C1", 900), ("C2", 1000)]
    assert ids(lab.ok(f"GET {INTENTS}")) == []
    entries = lab.control("GET /webhook-events")["events"]
    assert all(entry["type"].startswith("charge.") == bool(entry["payment"]) for entry in entries)


def test_a_customer_pays_with_a_saved_card(lab):
    customer = lab.ok("POST /v1/customers", {"email": "a@example.com", "name": "Ada King"})["id"]
    method = lab.ok("POST /v1/payment_methods", {"type": "card", "card": {"token": "tok_mastercard"}})["id"]
    lab.ok(f"POST /v1/payment_methods/{method}/attach", {"customer": customer})
    lab.ok(f"POST /v1/customers/{customer}", {"invoice_settings": {"default_payment_method": method}})
    assert ids(lab.ok("GET /v1/customers", {"email": "a@example.com"})) == [customer]
    assert ids(lab.ok("GET /v1/customers/search", {"query": "name:'king'"})) == [customer]
    assert ids(lab.ok("GET /v1/payment_methods", {"customer": customer, "type": "card"})) == [method]
    assert lab.api(f"POST {INTENTS}", CARD_PAYMENT | {"payment_method": method}).status_code == 400
    path = "customer.invoice_settings.default_payment_method"
    payment = lab.pay(customer=customer, payment_method=method, expand=[path])
    assert payment["customer"]["invoice_settings"]["default_payment_method"]["card"]["brand"] == "mastercard"
    lab.ok(f"POST /v1/payment_methods/{method}/detach")
    assert ids(lab.ok(f"GET /v1/customers/{customer}/payment_methods")) == []
    assert lab.ok(f"GET /v1/customers/{customer}")["invoice_settings"]["default_payment_method"] is None


def test_accounts_share_nothing(lab):
    other = {"secret": "rk_test_tenant2"}
    payment = lab.pay(customer="cus_paylab")
    assert lab.api(f"GET {INTENTS}/{payment['id']}", **other).status_code == 404
    assert lab.api("POST /v1/refunds", {"payment_intent": payment["id"]}, **other).status_code == 400
    assert lab.ok("GET /v1/events", **other)["data"] == []
    lab.ok("POST /v1/customers/cus_paylab", {"name": "Second"}, **other)
    assert lab.ok("GET /v1/customers/cus_paylab")["name"] is None
    own = {"Stripe-Account": lab.ok("GET /v1/account")["id"]}
    assert lab.ok("GET /v1/account", headers=own)["id"] == own["Stripe-Account"]
    lab.api("GET /v1/account", headers=own, **other)
    assert lab.last_answer()["result"] == "unmodelled"


def test_paging_goes_both_ways(lab):
    made = [lab.pay()["id"] for _ in range(5)][::-1]
    for params, expected, has_more in [
        ({"limit": 2}, made[:2], True),
        ({"limit": 2, "starting_after": made[2]}, made[3:], False),
        ({"limit": 2, "ending_before": made[4]}, made[2:4], True),
        ({"created": {"gte": 1}}, made, False),
        ({"created": {"lt": 1}}, [], False),
    ]:
        listed = lab.ok(f"GET {INTENTS}", params)
        assert (ids(listed), listed["has_more"]) == (expected, has_more)
    search = {"query": "status:'succeeded'", "limit": 3}
    first = lab.ok(f"GET {INTENTS}/search", search | {"expand": ["total_count"]})
    second = lab.ok(f"GET {INTENTS}/search", search | {"page": first["next_page"]})
    assert (ids(first) + ids(second), first["total_count"], second["next_page"]) == (made, 5, None)


def test_expansion_and_events(lab):
    payment = lab.ok(f"POST {INTENTS}", CARD_PAYMENT, key="k")
    (listed,) = lab.ok(f"GET {INTENTS}", {"expand": ["data.latest_charge.balance_transaction", "data.customer"]})[
        "data"
    ]
    transaction = listed["latest_charge"]["balance_transaction"]
    assert transaction == lab.ok(f"GET /v1/balance_transactions/{transaction['id']}")
    assert (transaction["net"], transaction["source"]) == (1000, payment["latest_charge"])
    events = lab.ok("GET /v1/events", {"type": "payment_intent.*"})["data"]
    assert [event["type"] for event in events] == ["payment_intent.succeeded", "payment_intent.created"]
    assert (events[0]["data"]["object"], events[0]["request"]["idempotency_key"]) == (payment, "k")
    old = lab.ok(f"GET {INTENTS}/{payment['id']}", headers={"Stripe-Version": "2020-08-27"})
    assert ids(old["charges"]) == [payment["latest_charge"]]


@pytest.mark.parametrize(
    "changes",
    [
        *(
            {"amount": amount}
            for amount in (0, -5, 49, "10.00", "1e3", " 1000", "१०००", True, "", 10**8, "9" * 5000, [1000])
        ),
        {"currency": "dollars"},
        {"idempotencyKey": "k"},
        {"confirm": "yes"},
        {"capture_method": "later"},
        {"payment_method": "pm_missing"},
        {"payment_method": {"id": "pm_card_visa"}},
        {"customer": "Ada"},
        {"metadata": {"a": {"b": "c"}}},
        {"metadata": {"a": "x" * 501}},
        {"metadata": {f"k{n}": "v" for n in range(51)}},
        {"shipping": {"name": "A"}},
        {"expand": ["amount"]},
        {"expand": ["nothing"]},
        {"metadata": {"customer": "x"}, "expand": ["metadata.customer"]},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_what_stripe_would_reject_is_refused(shared_lab, changes):
    answer = shared_lab.api(f"POST {INTENTS}", CARD_PAYMENT | changes)
    assert (answer.status_code, answer.body["error"]["type"]) == (400, "invalid_request_error")
    assert shared_lab.last_answer()["result"] == "refused"
    assert shared_lab.control("GET /ledger")["payments"] == []


@pytest.mark.parametrize(
    ("route", "changes", "named"),
    [
        ("POST /v1/payouts", {}, "/v1/payouts"),
        ("DELETE /v1/accounts/acct_1", {}, "DELETE '/v1/accounts/acct_1'"),
        ("POST /v2/core/accounts", {}, "/v2/core/accounts"),
        (f"POST {INTENTS}", {"application_fee_amount": 100}, "application_fee_amount"),
        (f"POST {INTENTS}", {"transfer_data": {"destination": "acct_1"}}, "transfer_data"),
        (f"POST {INTENTS}", {"payment_method": "pm_card_riskLevelElevated"}, "pm_card_riskLevelElevated"),
        (f"POST {INTENTS}", {"payment_method_types": ["ideal"]}, "payment_method_types"),
        (
            f"POST {INTENTS}",
            {"payment_method_options": {"card": {"capture_method": "manual"}}},
            "[card][capture_method]",
        ),
    ],
)
def test_a_gap_in_the_lab_is_named(shared_lab, route, changes, named):
    answer = shared_lab.api(route, CARD_PAYMENT | changes)
    recorded = shared_lab.last_answer()
    assert answer.status_code in (400, 404)
    assert answer.body["error"]["type"] == "invalid_request_error"
    assert recorded["result"] == "unmodelled"
    assert named in recorded["detail"]
    assert shared_lab.control("GET /ledger")["payments"] == []


@pytest.mark.parametrize("kind", ["payment_intents", "charges", "refunds", "customers", "payment_methods", "events"])
def test_a_missing_object_is_a_plain_404(shared_lab, kind):
    answer = shared_lab.api(f"GET /v1/{kind}/cus_missing")
    assert (answer.status_code, answer.body["error"]["code"]) == (404, "resource_missing")
    assert shared_lab.last_answer()["result"] == "refused"


def test_the_labs_own_failure_is_a_stripe_error_and_a_gap(lab):
    with lab.provider.store.transaction():
        lab.provider.store._db.execute("DROP TABLE records")
    answer = lab.api(f"POST {INTENTS}", CARD_PAYMENT)
    assert (answer.status_code, answer.body["error"]["type"]) == (500, "api_error")
    assert lab.last_answer()["result"] == "unmodelled"
    lab.close()
    assert lab.api(f"POST {INTENTS}", CARD_PAYMENT).body["error"]["type"] == "api_error"


def test_a_key_keeps_a_400_once_the_work_has_begun(lab):
    refund = {"payment_intent": lab.pay()["id"], "amount": 600}
    lab.ok("POST /v1/refunds", refund)
    refused = lab.api("POST /v1/refunds", refund, key="k")
    assert (refused.status_code, lab.last_answer()["result"], lab.last_answer()["stored"]) == (400, "refused", True)
    lab.control("POST /refunds/R1/fail")
    again = lab.api("POST /v1/refunds", refund, key="k")
    assert (again.status_code, again.body, again.headers["Idempotent-Replayed"]) == (400, refused.body, "true")
    assert lab.api("POST /v1/refunds", refund | {"amount": 1}, key="k").body["error"]["type"] == "idempotency_error"
    assert lab.ok("POST /v1/refunds", refund, key="new")["amount"] == 600


def test_a_kept_400_leaves_no_part_of_its_work(lab):
    path = f"{INTENTS}/{lab.pay(capture_method='manual')['id']}"
    before = lab.ok(f"GET {path}")
    assert (
        lab.api(f"POST {path}/capture", {"amount_to_capture": 1001, "metadata": {"a": 1}}, key="k").status_code == 400
    )
    assert (lab.last_answer()["stored"], lab.ok(f"GET {path}")) == (True, before)


@pytest.mark.parametrize("flaw", [{"amount": "x"}, {"colour": "red"}, {"payment_intent": "pi_missing"}])
def test_a_400_from_validation_leaves_the_key_free(lab, flaw):
    refund = {"payment_intent": lab.pay()["id"]}
    assert lab.api("POST /v1/refunds", refund | flaw, key="k").status_code == 400
    assert lab.ok("POST /v1/refunds", refund, key="k")["amount"] == 1000


def test_the_native_dialect_keeps_no_400(lab):
    lab.pay()
    assert lab.api("POST /refunds", {"charge": "C1", "amount": 1001}, key="k").status_code == 400
    assert lab.ok("POST /refunds", {"charge": "C1", "amount": 1000}, key="k")["id"] == "R1"


@pytest.mark.parametrize(
    ("amount", "currency"),
    [(1999, "jpy"), (1029, "eur"), (12300, "kwd"), (12345, "kwd"), (50, "usd"), (16777217, "usd"), (500_000, "ugx")],
)
def test_an_amount_is_charged_and_refunded_as_it_is(lab, amount, currency):
    part = amount * 3 // 10
    lab.ok("POST /v1/refunds", {"payment_intent": lab.pay(amount=amount, currency=currency)["id"], "amount": part})
    assert lab.moved() == [("C1", amount), ("R1", part)]


@pytest.mark.parametrize("currency", ["isk", "ugx"])
def test_two_currencies_have_two_decimals_that_must_be_zero(lab, currency):
    assert decimal_text(500_000, currency) == "5000.00"
    answer = lab.api(f"POST {INTENTS}", CARD_PAYMENT | {"amount": 500_050, "currency": currency})
    assert (answer.status_code, answer.body["error"]["param"], lab.moved()) == (400, "amount", [])
