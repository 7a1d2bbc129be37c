"""Which rule the ledger picks for an order, and what fills it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.config.target import Target
from paylab.play.order import Order
from paylab.play.order_ledger import OrderLedger
from paylab.trace import events as ev

RULE = {"plan": "{price}", "credits": "{paid}", "own": "{paid}", "periods": "{periods}"}
TARGET = Target(
    kind="app",
    command=["app"],
    webhook="/hook",
    database="sqlite:///{state_dir}/db",
    prices={"price_0": {"amount": 1500, "interval": "month"}},
    state=dict.fromkeys(RULE, "select :order") | {"own": "select :subscription_id"},
    expect=dict.fromkeys(("unpaid", "trialing", "active", "canceled", "disputed"), RULE),
)
RUNNING = ("trialing", "active", "past_due", "paused")


def ledger_of(statuses, invoices=(), disputes=()):
    common = {"amount": 1500, "currency": "usd", "period_end": 1, "customer": "cus_1"}
    ledger = ev.LedgerDumped(
        when="step",
        subscriptions=[
            {"id": f"sub_{n}", "price": f"price_{n}", "status": s, **common} for n, s in enumerate(statuses)
        ],
        invoices=[{"id": "in", "subscription": f"sub_{n}", "paid": paid, "reason": why} for n, paid, why in invoices],
        disputes=[{"id": "du", "payment": "pi", "status": status} for status in disputes],
    )
    return OrderLedger(Order(1, 1500, "usd", "subscription", "price_0"), ledger)


@given(st.lists(st.sampled_from([*RUNNING, "canceled", "unpaid", "expired"]), max_size=4))
def test_the_rule_is_that_of_the_newest_subscription_that_has_not_ended(statuses):
    running = [(status, f"sub_{number}") for number, status in enumerate(statuses) if status in RUNNING]
    balance = ledger_of(statuses).balance

    if running:
        assert (balance.order_status, balance.subscription_id) == running[-1]
    else:
        assert balance.order_status == ("canceled" if "canceled" in statuses else "unpaid")


def test_totals_are_the_orders_unless_a_query_names_the_subscription():
    expected = ledger_of(["canceled", "active"], [(0, 1500, "first"), (0, 1500, "renewal"), (1, 4000, "first")])

    assert expected.expected(TARGET) == {"plan": "price_1", "credits": 7000, "own": [7000, 4000], "periods": 3}


def test_a_trial_and_a_change_of_plan_may_count_as_periods_or_not():
    invoices = [(0, 0, "first"), (0, 1500, "renewal"), (0, 2500, "change")]

    assert sorted(ledger_of(["active"], invoices).expected(TARGET)["periods"]) == [1, 2, 3]


@pytest.mark.parametrize(("dispute", "status"), [("open", "disputed"), ("lost", "dispute_lost"), ("won", "active")])
def test_a_won_dispute_returns_to_the_rule_before_it(dispute, status):
    disputed = ledger_of(["active"], [(0, 1500, "first")], [dispute])

    assert disputed.balance.order_status == status
    assert (disputed.expected(TARGET) is None) == (status == "dispute_lost")


def test_an_id_that_does_not_exist_yet_is_null():
    ids = ledger_of([]).ids

    assert {name for name, value in ids.items() if value is not None} == {"order", "email", "now"}
