"""Subscriptions and invoices, through Stripe's API and by the provider's clock."""

import random
from datetime import UTC, datetime
from fractions import Fraction

import pytest

from paylab_provider.dialects.stripe import pricing

DAY_S = pricing.DAY_S
OLD = {"Stripe-Version": "2024-06-20"}


def current(lab, subscription, **options):
    return lab.ok(f"GET /v1/subscriptions/{subscription['id']}", {"expand": ["latest_invoice"]}, **options)


def update(lab, subscription, **params):
    return lab.ok(f"POST /v1/subscriptions/{subscription['id']}", {"expand": ["latest_invoice"]} | params)


def item_of(subscription):
    return subscription["items"]["data"][0]


def amounts(invoice):
    return [line["amount"] for line in invoice["lines"]["data"]]


def told(lab, event_type):
    return [event for event in lab.webhooks() if event["type"] == event_type]


def at(*date):
    return int(datetime(*date, tzinfo=UTC).timestamp())


def test_it_is_paid_at_once_and_renews_by_the_clock(lab):
    subscription = lab.subscribe()
    invoice, end_s = subscription["latest_invoice"], item_of(subscription)["current_period_end"]
    assert (invoice["status"], invoice["amount_paid"], invoice["billing_reason"]) == (
        "paid",
        1500,
        "subscription_create",
    )
    assert [event["data"]["object"]["status"] for event in told(lab, "customer.subscription.created")] == ["active"]
    lab.advance(seconds=end_s - lab.advance() + 60)
    assert (current(lab, subscription)["latest_invoice"]["status"], len(lab.moved())) == ("draft", 1)
    lab.advance(days=32)
    assert [(each["amount"], each["caused_by"]) for each in lab.listed("movements")] == [
        (1500, "target"),
        (1500, "timer"),
        (1500, "timer"),
    ]
    renewed = told(lab, "customer.subscription.updated")[0]
    assert (renewed["created"], set(renewed["data"]["previous_attributes"])) == (end_s, {"items", "latest_invoice"})
    assert told(lab, "invoice.paid")[1]["created"] == end_s + pricing.HOUR_S


def test_a_version_decides_where_the_period_and_the_payment_are(lab):
    lab.control("PUT /dialect", {"name": "stripe", "api_version": "2020-08-27"})
    new = lab.subscribe()
    old = current(lab, new, headers=OLD)
    assert old["current_period_end"] == item_of(new)["current_period_end"]
    assert ("current_period_end" in new, "current_period_end" in item_of(old)) == (False, False)
    assert (
        old["latest_invoice"]["subscription"] == new["latest_invoice"]["parent"]["subscription_details"]["subscription"]
    )
    assert not {"subscription", "payment_intent", "paid"} & new["latest_invoice"].keys()
    path = f"GET /v1/invoices/{new['latest_invoice']['id']}"
    within = lab.ok(path, {"expand": ["parent.subscription_details.subscription"]})["parent"]["subscription_details"]
    assert within["subscription"].keys() == new.keys()
    (payment,) = lab.ok("GET /v1/invoice_payments", {"invoice": new["latest_invoice"]["id"]})["data"]
    (paid,) = lab.ok("GET /v1/events", {"type": "invoice.paid"})["data"]
    assert paid["data"]["object"]["payment_intent"] == payment["payment"]["payment_intent"]
    assert told(lab, "payment_intent.succeeded")[0]["data"]["object"]["invoice"] == payment["invoice"]


def test_a_trial_warns_and_then_charges(lab):
    subscription = lab.subscribe(trial_period_days=14)
    assert (subscription["status"], subscription["latest_invoice"]["total"], lab.moved()) == ("trialing", 0, [])
    lab.advance(days=15)
    (warning,) = told(lab, "customer.subscription.trial_will_end")
    assert warning["created"] == subscription["trial_end"] - 3 * DAY_S
    assert (current(lab, subscription)["status"], lab.moved()) == ("active", [("C1", 1500)])


@pytest.mark.parametrize(
    ("behavior", "status"), [("cancel", "canceled"), ("pause", "paused"), ("create_invoice", "past_due")]
)
def test_a_trial_that_ends_without_a_card(lab, behavior, status):
    settings = {"end_behavior": {"missing_payment_method": behavior}}
    subscription = lab.subscribe(customer=lab.customer(None), trial_period_days=1, trial_settings=settings)
    lab.advance(days=2)
    assert (current(lab, subscription)["status"], lab.moved()) == (status, [])
    if status == "paused":
        lab.ok(f"POST /v1/customers/{subscription['customer']}", {"source": "tok_visa"})
        assert lab.ok(f"POST /v1/subscriptions/{subscription['id']}/resume")["status"] == "active"
        assert lab.moved() == [("C1", 1500)]


def test_a_first_payment_that_fails_expires(lab):
    subscription = lab.subscribe(customer=lab.customer("pm_card_chargeCustomerFail"))
    assert (subscription["status"], subscription["latest_invoice"]["status"]) == ("incomplete", "open")
    lab.advance(days=1)
    later = current(lab, subscription)
    assert (later["status"], later["latest_invoice"]["status"]) == ("incomplete_expired", "void")
    assert [payment["status"] for payment in lab.listed("payments")] == ["canceled"]


def test_confirming_its_payment_activates_an_incomplete_one(lab):
    settings = {"save_default_payment_method": "on_subscription"}
    subscription = lab.subscribe(
        customer=lab.customer(None),
        payment_behavior="default_incomplete",
        payment_settings=settings,
        expand=["latest_invoice.confirmation_secret"],
    )
    path = (
        "/v1/payment_intents/"
        + subscription["latest_invoice"]["confirmation_secret"]["client_secret"].split("_secret")[0]
    )
    assert lab.api(f"POST {path}", {"amount": 50}).status_code == lab.api(f"POST {path}/cancel").status_code == 400
    paid = lab.ok(f"POST {path}/confirm", {"payment_method": "pm_card_visa"})
    later = current(lab, subscription)
    assert (later["status"], later["default_payment_method"]) == ("active", paid["payment_method"])


def test_a_refused_subscription_leaves_nothing_but_the_proof_of_its_fault(lab):
    params = {"customer": lab.customer(), "items": [{"price": lab.price()}], "payment_behavior": "error_if_incomplete"}
    before = lab.webhooks()
    assert lab.api("POST /v1/subscriptions", params, fault=lab.arm("decline")).status_code == 402
    assert lab.api("POST /v1/subscriptions", params | {"customer": "cus_paylab", "trial_end": 5}).status_code == 400
    assert (lab.listed("subscriptions"), lab.listed("payments"), lab.webhooks()) == ([], [], before)
    assert lab.control("DELETE /faults/f") == {"matched": 1}
    error = lab.api("POST /v1/subscriptions", params | {"customer": lab.customer(None)}).body["error"]
    assert (error["code"], lab.listed("subscriptions")) == ("resource_missing", [])


def test_a_failed_renewal_is_tried_three_more_times(lab):
    subscription = lab.subscribe()
    failing = lab.ok(
        "POST /v1/payment_methods/pm_card_chargeCustomerFail/attach", {"customer": subscription["customer"]}
    )
    update(lab, subscription, default_payment_method=failing["id"])
    lab.advance(days=60)
    failures = told(lab, "invoice.payment_failed")
    assert [(each["created"] - failures[0]["created"]) // DAY_S for each in failures] == [0, 3, 8, 15]
    assert [each["data"]["object"]["attempt_count"] for each in failures] == [1, 2, 3, 4]
    ended = current(lab, subscription)
    assert (ended["status"], ended["cancellation_details"]["reason"], len(lab.moved())) == (
        "canceled",
        "payment_failed",
        1,
    )


def test_cancelling_at_the_periods_end_can_be_taken_back(lab):
    kept, ended = lab.subscribe(), lab.subscribe(2000)
    end_s = item_of(ended)["current_period_end"]
    for each in (kept, ended):
        assert update(lab, each, cancel_at_period_end=True)["status"] == "active"
    assert update(lab, kept, cancel_at_period_end=False)["cancel_at"] is None
    lab.advance(days=32)
    assert [amount for _, amount in lab.moved()] == [1500, 2000, 1500]
    assert (current(lab, ended)["ended_at"], current(lab, ended)["cancel_at_period_end"]) == (end_s, True)
    assert [each["id"] for each in lab.ok("GET /v1/subscriptions")["data"]] == [kept["id"]]
    assert lab.api(f"POST /v1/subscriptions/{ended['id']}", {"quantity": 2}).status_code == 400


@pytest.mark.parametrize(
    ("behavior", "charged"),
    [("create_prorations", [1000, 2500]), ("always_invoice", [1000, 500, 2000]), ("none", [1000, 2000])],
)
def test_an_upgrade_halfway_through(lab, behavior, charged):
    subscription = lab.subscribe(1000)
    item = item_of(subscription)
    halfway_s = (item["current_period_start"] + item["current_period_end"]) // 2
    change = {
        "items": [{"id": item["id"], "price": lab.price(2000)}],
        "proration_date": halfway_s,
        "proration_behavior": behavior,
    }
    before = lab.control("GET /ledger"), lab.webhooks()
    preview = lab.ok(
        "POST /v1/invoices/create_preview", {"subscription": subscription["id"], "subscription_details": change}
    )
    assert (preview["amount_due"], (lab.control("GET /ledger"), lab.webhooks())) == (charged[1], before)
    update(lab, subscription, **change)
    lab.advance(days=32)
    assert [amount for _, amount in lab.moved()] == charged


def test_a_new_interval_starts_a_new_period_and_a_credit_is_carried(lab):
    subscription = lab.subscribe(items=[{"price": lab.price(12000, "year")}])
    changed = update(lab, subscription, items=[{"id": item_of(subscription)["id"], "price": lab.price(1000)}])
    invoice = changed["latest_invoice"]
    assert (amounts(invoice), invoice["amount_due"], invoice["ending_balance"]) == ([-12000, 1000], 0, -11000)
    lab.advance(days=32)
    assert (lab.ok(f"GET /v1/customers/{changed['customer']}")["balance"], len(lab.moved())) == (-10000, 1)


@pytest.mark.parametrize(
    ("coupon", "charged"),
    [
        ({"percent_off": 20}, [1200, 1500, 1500]),
        ({"amount_off": 500, "currency": "usd", "duration": "repeating", "duration_in_months": 2}, [1000, 1000, 1500]),
        ({"percent_off": 100, "duration": "forever"}, []),
    ],
)
def test_a_coupon_lasts_as_long_as_it_says(lab, coupon, charged):
    lab.subscribe(discounts=[{"coupon": lab.ok("POST /v1/coupons", coupon)["id"]}])
    lab.advance(days=63)
    assert [amount for _, amount in lab.moved()] == charged


def test_paused_collection_voids_its_invoices(lab):
    subscription = lab.subscribe()
    update(lab, subscription, pause_collection={"behavior": "void"})
    lab.advance(days=32)
    later = current(lab, subscription)
    assert (later["status"], later["latest_invoice"]["status"], len(lab.moved())) == ("active", "void", 1)


def test_an_invoice_by_hand(lab):
    owner = {"customer": lab.customer()}
    path = "/v1/invoices/" + (invoice := lab.ok("POST /v1/invoices", owner))["id"]
    items = [
        lab.ok("POST /v1/invoiceitems", owner | {"invoice": invoice["id"], "amount": n, "currency": "usd"})
        for n in (700, -100, 5)
    ]
    lab.ok(f"DELETE /v1/invoiceitems/{items[2]['id']}")
    lab.ok(f"POST /v1/invoiceitems/{items[0]['id']}", {"amount": 900})
    assert amounts(lab.ok(f"GET {path}")) == [900, -100]
    assert lab.api(f"POST {path}/pay", {"payment_method": "pm_card_chargeDeclined"}).status_code == 402
    assert (
        lab.api(f"POST /v1/invoiceitems/{items[0]['id']}", {"amount": 1}).body["error"]["code"]
        == "invoice_not_editable"
    )
    assert lab.ok(f"POST {path}/pay")["status"] == "paid"
    assert [lab.api(route).status_code for route in (f"POST {path}/pay", f"POST {path}/void", f"DELETE {path}")] == [
        400
    ] * 3
    assert lab.moved() == [("C1", 800)]


def test_deleting_a_customer_ends_its_subscriptions(lab):
    subscription = lab.subscribe()
    path = f"/v1/customers/{subscription['customer']}"
    assert (
        lab.ok(f"DELETE {path}")
        == lab.ok(f"GET {path}")
        == {"id": subscription["customer"], "object": "customer", "deleted": True}
    )
    lab.advance(days=40)
    assert (current(lab, subscription)["status"], len(lab.moved()), lab.ok("GET /v1/customers")["data"]) == (
        "canceled",
        1,
        [],
    )
    assert (
        lab.api(
            "POST /v1/charges", {"amount": 500, "currency": "usd", "customer": subscription["customer"]}
        ).status_code
        == 400
    )


@pytest.mark.parametrize(
    "params",
    [
        {"automatic_tax": {"enabled": True}},
        {"default_tax_rates": ["txr_1"]},
        {"discounts": [{"promotion_code": "promo_1"}]},
        {"application_fee_percent": 5},
    ],
)
def test_what_could_change_a_total_and_is_not_modelled_says_so(shared_lab, params):
    shared_lab.api(
        "POST /v1/subscriptions", {"customer": "cus_paylab", "items": [{"price": shared_lab.price()}]} | params
    )
    assert (shared_lab.last_answer()["result"], shared_lab.listed("subscriptions")) == ("unmodelled", [])


@pytest.mark.parametrize(("mode", "total"), [("graduated", 2 * 500 + 3 * 300 + 50), ("volume", 5 * 300 + 50)])
def test_tiers(lab, mode, total):
    tiers = [{"up_to": 2, "unit_amount": 500}, {"up_to": "inf", "unit_amount": 300, "flat_amount": 50}]
    plan = {
        "id": "seats",
        "currency": "usd",
        "interval": "month",
        "product": {"name": "Seats"},
        "billing_scheme": "tiered",
    }
    lab.ok("POST /v1/plans", plan | {"tiers_mode": mode, "tiers": tiers})
    assert lab.subscribe(items=[{"plan": "seats", "quantity": 5}])["latest_invoice"]["total"] == total


def test_a_period_keeps_its_day_after_a_short_month():
    monthly = {"interval": "month", "interval_count": 1}
    assert pricing.period_around(at(2027, 3, 1), at(2027, 1, 31), monthly) == (at(2027, 2, 28), at(2027, 3, 31))


def test_periods_meet_and_a_coupons_parts_add_up():
    dice = random.Random(1)
    for _ in range(500):
        recurring = {"interval": dice.choice(["day", "week", "month", "year"]), "interval_count": dice.randint(1, 3)}
        anchor_s, time_s = (dice.randint(at(2024, 1, 1), at(2034, 1, 1)) for _ in range(2))
        start_s, end_s = pricing.period_around(time_s, anchor_s, recurring)
        assert start_s <= time_s < end_s == pricing.period_around(end_s, anchor_s, recurring)[0]
        lines, off = [dice.randint(-50, 300) for _ in range(dice.randint(0, 6))], dice.randint(1, 900)
        parts = pricing.reductions(lines, {"amount_off": off})
        assert sum(parts) == min(off, sum(line for line in lines if line > 0))
        assert all(0 <= part <= max(line, 0) for part, line in zip(parts, lines, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_changes_the_buyer_pays_for_the_time_on_each_plan(lab, seed):
    dice = random.Random(seed)
    prices = {lab.price(amount): amount for amount in (dice.randint(100, 9000) for _ in range(3))}
    price, quantity = next(iter(prices)), 1
    subscription = lab.subscribe(items=[{"price": price}])
    item = item_of(subscription)
    start_s, end_s = item["current_period_start"], item["current_period_end"]
    owed, since_s, times = Fraction(0), start_s, sorted(dice.randint(start_s, end_s) for _ in range(5))
    for time_s in times:
        owed += Fraction(prices[price] * quantity * (time_s - since_s), end_s - start_s)
        price, quantity, since_s = dice.choice(list(prices)), dice.randint(1, 4), time_s
        behavior = dice.choice(["always_invoice", "create_prorations"])
        update(
            lab,
            subscription,
            items=[{"id": item["id"], "price": price, "quantity": quantity}],
            proration_date=time_s,
            proration_behavior=behavior,
        )
    owed += Fraction(prices[price] * quantity * (end_s - since_s), end_s - start_s) + prices[price] * quantity
    lab.advance(days=32)
    paid, balance = (
        sum(amount for _, amount in lab.moved()),
        lab.ok(f"GET /v1/customers/{subscription['customer']}")["balance"],
    )
    # Each change rounds two lines.
    assert abs(paid + balance - owed) <= len(times)
    for invoice in lab.ok("GET /v1/invoices", {"limit": 100})["data"]:
        assert invoice["total"] == sum(amounts(invoice))
        assert invoice["total"] + invoice["starting_balance"] == invoice["amount_paid"] + invoice["ending_balance"]
