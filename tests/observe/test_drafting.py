"""Drafts from written-down readings, mostly in pairs that differ in one fact."""

import sqlite3
from dataclasses import replace

import pytest

from paylab.config.target import Target
from paylab.observe.drafting import draft
from paylab.observe.readings import Played, Reading, Table

UNPAID, PAID, PART, REFUNDED = (
    ("unpaid", 0, 0),
    ("paid", 1000, 0),
    ("part_refunded", 1000, 300),
    ("refunded", 1000, 1000),
)


def reading(ledger, way="plain", after="pay", price=None, periods=0, **tables):
    """Each row is the order's, unless it has a key of its own."""
    status, paid, refunded = ledger
    money = {"amount": paid or 1000, "paid": paid, "refunded": refunded, "net": paid - refunded}
    values = money | {f"{name}_decimal": f"{each / 100:.2f}" for name, each in money.items()}
    values |= {"currency": "usd", "price": price, "periods": periods}
    own = {
        name: Table([row if "id" in row else {"ref": "order-1"} | row for row in rows]) for name, rows in tables.items()
    }
    return Reading(way, way, "order-1", after, status, {"order": "order-1"}, [values], own)


def drafted(*readings, sells="payment", moments=()):
    """Every query is also run, and must give what was worked out for it."""
    prices = {"price_basic": {"amount": 1000, "interval": "month"}, "price_plus": {"amount": 4000, "interval": "month"}}
    rules = {"active" if sells == "subscription" else "paid": {"x": 1}}
    settings = {"kind": "app", "command": ["x"], "webhook": "/", "state": {"x": {"path": "/"}}}
    target = Target.model_validate(settings | {"expect": rules, "sells": sells, "prices": prices})
    changed = {name for each in readings for name in each.tables}
    plain = [each for each in readings if each.way == "plain"]
    first = Played(plain, [each.tables for each in moments], {"charge.succeeded"}, changed_tables=changed)
    found = draft(
        target, [first, Played([each for each in readings if each not in plain])], lambda text: text == "hunter"
    )
    for each, fit in ((each, fit) for each in readings for fit in found.fits.values()):
        db = sqlite3.connect(":memory:")
        for name in changed:
            columns = next(one.tables[name].columns for one in readings if name in one.tables and one.tables[name].rows)
            db.execute(f"create table {name} ({', '.join(columns)})")
            for row in each.tables[name].rows if name in each.tables else []:
                db.execute(f"insert into {name} values ({', '.join('?' * len(row))})", list(row.values()))
        assert (db.execute(fit.field.query("sqlite"), each.ids).fetchone() or [None])[0] == fit.field.read(each)
        db.close()
    return found


def status(ledger, word, way="plain", after="pay"):
    return reading(ledger, way, after, orders=[{"status": word}])


def credits(ledger, *amounts, way="plain"):
    return reading(ledger, way, credits=[{"amount": each} for each in amounts])


def test_a_new_word_widens_a_rule_and_the_word_of_another_status_does_not():
    plain = status(UNPAID, "new"), status(PAID, "paid"), status(REFUNDED, "refunded")
    sound = drafted(*plain, status(UNPAID, "declined", "other"), status(PAID, "won", "other"))
    assert (sound.expect["unpaid"], sound.expect["paid"]) == (
        {"status": [None, "new", "declined"]},
        {"status": ["paid", "won"]},
    )
    flawed = drafted(*plain, status(UNPAID, "paid", "other"), status(PAID, "refunded", "disordered"))
    assert (flawed.expect["unpaid"], flawed.expect["paid"]) == ({"status": [None, "new"]}, {"status": ["paid"]})
    assert (len(sound.fits["status"].conflicts), len(flawed.fits["status"].conflicts)) == (0, 2)


def test_a_payment_that_a_plain_story_lost_does_not_widen_the_rule():
    found = drafted(status(UNPAID, "new"), status(PAID, "paid"), lost := status(PAID, "new"))
    assert (found.expect["paid"], found.fits["status"].conflicts) == ({"status": ["paid"]}, [(lost, "new")])


def test_a_change_that_the_app_ignores_gets_no_rule():
    found = drafted(status(UNPAID, "new"), status(PAID, "paid"), status(PART, "paid"), status(REFUNDED, "paid"))
    assert (list(found.expect), sorted(found.without_rule)) == (["unpaid", "paid"], ["part_refunded", "refunded"])


@pytest.mark.parametrize(("after_own_refund", "rule"), [("refunded", {"status": ["refunded"]}), ("paid", None)])
def test_a_refund_that_the_app_makes_shows_the_rule_for_one_that_it_misses(after_own_refund, rule):
    own = replace(status(REFUNDED, after_own_refund, "other", "refund"), by_app=True)
    plain = status(UNPAID, "new"), status(PAID, "paid"), status(REFUNDED, "paid", after="refund")
    assert drafted(*plain, status(PAID, "paid", "other"), own).expect.get("refunded") == rule


@pytest.mark.parametrize(("after_win", "has_rule"), [("paid", True), ("frozen", False)])
def test_an_app_that_leaves_a_won_dispute_to_a_person_gets_no_rule_for_disputes(after_win, has_rule):
    story = status(PAID, "paid", "other"), status(("disputed", 1000, 0), "frozen", "other", "dispute")
    found = drafted(
        status(UNPAID, "new"), status(PAID, "paid"), *story, status(PAID, after_win, "other", "win_dispute")
    )
    assert ("disputed" in found.expect, found.fits["status"].conflicts) == (has_rule, [])


@pytest.mark.parametrize(("at_other_price", "rule"), [(2357, "{paid}"), (1000, 1000)])
def test_a_second_price_tells_the_money_from_a_constant(at_other_price, rule):
    found = drafted(credits(UNPAID), credits(PAID, 1000), credits(("paid", 2357, 0), at_other_price))
    assert found.expect["paid"] == {"credits_amount": [rule]}


def test_a_balance_keeps_its_rule_where_the_app_breaks_it():
    wrong = credits(("part_refunded", 1000, 500), 1000, -300, way="other")
    found = drafted(credits(UNPAID), credits(PAID, 1000), credits(PART, 1000, -300), wrong)
    assert found.expect["part_refunded"] == {"credits_amount": ["{net}"]}
    assert found.fits["credits_amount"].conflicts == [(wrong, 700)]


def test_money_in_major_units_is_compared_as_such():
    found = drafted(
        credits(UNPAID), credits(("paid", 2357, 0), 23.57), credits(("part_refunded", 2357, 707), 23.57, -7.07)
    )
    assert found.expect["part_refunded"] == {"credits_amount": ["{net_decimal}"]}


def test_two_bookings_of_one_payment_are_a_flaw_unless_they_are_of_two_kinds():
    twice = credits(PAID, 1000, 1000)
    found = drafted(credits(UNPAID), twice, moments=[credits(PAID, 1000), twice])
    assert found.fits["credits_amount"].conflicts == [(twice, 2000)]
    rows = [{"side": "debit", "amount": 1000}, {"side": "credit", "amount": 1000}]
    books = reading(PAID, credits=rows)
    found = drafted(reading(UNPAID, credits=[]), books, moments=[reading(PAID, credits=rows[:1]), books])
    assert found.shows_a_purchase
    assert not any(fit.conflicts for fit in found.fits.values())


@pytest.mark.parametrize(("late_rows", "fields"), [(1, ["status", "parcels_rows"]), (2, ["status"])])
def test_a_count_that_depends_on_the_order_of_events_is_left_out(late_rows, fields):
    def shipped(ledger, word, count, way="plain"):
        return reading(ledger, way, orders=[{"status": word}], parcels=[{}] * count)

    found = drafted(shipped(UNPAID, "new", 0), shipped(PAID, "paid", 1), shipped(PAID, "paid", late_rows, "disordered"))
    assert list(found.fits) == fields


def test_ids_times_logs_and_secrets_are_left_out():
    before = {"status": "new", "paid_at": None, "unlock": None, "reset_token": None, "currency": None, "attempts": 0}
    after = {"status": "paid", "paid_at": "2030-01-01", "unlock": "hunter", "reset_token": "word", "currency": "USD"}
    found = drafted(
        reading(UNPAID, orders=[before], audit_log=[], told=[], story=[]),
        reading(
            PAID,
            orders=[after | {"attempts": 1}],
            audit_log=[{"n": 1}],
            told=[{"kind": "charge.succeeded"}],
            story=[{"line": "It was paid."}],
        ),
    )
    assert list(found.fits) == ["status"]
    assert found.left_out["secret"] == {"orders.unlock", "orders.reset_token"}


def test_whether_a_time_is_set_serves_where_there_is_nothing_else():
    found = drafted(reading(UNPAID, orders=[{"paid_at": None}]), reading(PAID, orders=[{"paid_at": "2030-01-01"}]))
    assert found.expect == {"unpaid": {"has_paid_at": [0]}, "paid": {"has_paid_at": [1]}}


def test_a_subscription_is_followed_through_a_foreign_key_in_the_apps_own_names_and_units():
    def member(ledger, plan, tokens, way="plain", **more):
        orders = [{"id": 7, "ref": "order-1", "user_id": 3}]
        users = [{"id": 3, "plan": plan, "tokens": tokens}, {"id": 7, "plan": "free", "tokens": 0}]
        return reading(ledger, way, orders=orders, users=users, **more)

    found = drafted(
        member(UNPAID, "free", 0, price="price_basic"),
        member(("active", 1000, 0), "basic", 70, price="price_basic", periods=1),
        member(("active", 2000, 0), "basic", 140, price="price_basic", periods=2),
        member(("active", 5000, 0), "plus", 140, "other", price="price_plus", periods=2),
        member(("canceled", 2000, 0), "free", 140, price="price_basic", periods=2),
        sells="subscription",
    )
    assert found.expect["active"] == {"plan": ["{price}"], "tokens": ["{periods}"]}
    assert found.expect["canceled"] == {"plan": ["free"], "tokens": ["{periods}"]}
