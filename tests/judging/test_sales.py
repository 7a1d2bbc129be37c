"""Real runs on Checkout, subscriptions and disputes. scripts/kill_matrix.py takes every reference target."""

import json
import shutil
from pathlib import Path

import pytest

from support.runs import paylab, run
from support.targets import causes, only

HERE = Path(__file__).parent
SELLER = {
    "kind": "app",
    "env": {"PORT": "{port}", "DB": "{state_dir}/db", "URL": "{provider_url}", "KEY": "{provider_key}"},
    "repeat_baseline": False,
    "webhook": "/hook",
    "database": "sqlite:///{state_dir}/db",
    "prices": {"price_mug": {"amount": 1200}, "price_basic": {"amount": 1500, "interval": "month"}},
    "checkout": {"path": "/checkout", "json": {"key": "{key}"}},
}
ONCE = SELLER | {
    "events": ["checkout.session.completed"],
    "state": {"paid": "select total(amount) from paid where owner = :session_id"},
    "expect": {"unpaid": {"paid": 0}, "paid": {"paid": "{paid}"}},
}
MONTHLY = SELLER | {
    "events": ["customer.subscription.*", "invoice.paid"],
    "state": {
        "status": "select status from plans where id = :subscription_id and period_end > :now",
        "until": "select period_end from plans where id = :subscription_id",
        "periods": "select count(*) from paid where owner = :customer_id and amount > 0",
    },
    "expect": {
        "unpaid": {"status": [None, "incomplete"], "periods": 0},
        "trialing": {"status": "trialing", "until": "{period_end}", "periods": "{periods}"},
        "active": {"status": "active", "until": "{period_end}", "periods": "{periods}"},
    },
}
DIRECT = MONTHLY | {"checkout": {"path": "/checkout", "json": {"key": "{key}", "customer": "{customer_id}"}}}


def seller(way, config, **settings):
    return config | {"command": ["{python}", "-S", "seller.py", way], **settings}


def run_sellers(folder, targets, *scenarios):
    shutil.copytree(HERE, folder, dirs_exist_ok=True)
    (folder / "paylab.yaml").write_text(json.dumps({"targets": targets}))
    return run(folder, "-c", "paylab.yaml", *only(*scenarios))


def test_a_session_that_the_app_makes_is_paid_only_in_the_ways_that_it_offers(tmp_path):
    targets = {way: seller(way, ONCE) for way in ("cards-only", "captures")}
    done = run_sellers(tmp_path, targets, "duplicate", "delayed-failure", "challenge-passed")

    assert done.code == 0, done.output
    for way in targets:
        assert (done.verdicts[way, "duplicate"], done.verdicts[way, "challenge-passed"]) == ("held", "held")
        assert (
            done.findings[way, "delayed-failure"]["skipped_because"] == "its sessions offer no delayed payment method"
        )


def test_a_checkout_may_start_one_subscription(tmp_path):
    targets = {way: seller(way, DIRECT) for way in ("saved-card", "incomplete", "no-key")}
    done = run_sellers(tmp_path, targets, "checkout-confirmation-lost", "renewal")

    assert {key for key, verdict in done.verdicts.items() if verdict != "held"} == {
        ("no-key", "checkout-confirmation-lost")
    }, done.output
    assert ("at-most-once", "checkout-charges-again") in causes(done.findings["no-key", "checkout-confirmation-lost"])
    assert paylab("verify", done.folder).returncode == 0
    page = (done.folder / "review.html").read_text()
    assert all(words in page for words in ("subscription 1: active", "days pass", "subscribed to price_basic"))


def test_a_saved_card_may_be_declined_or_challenged_in_the_checkout(tmp_path):
    names = ("failed-payment", "decline-then-success", "interrupted-checkout", "challenge-passed", "challenge-failed")
    targets = {way: seller(way, DIRECT) for way in ("saved-card", "grants-at-once")}
    done = run_sellers(tmp_path, targets, *names)

    assert {done.verdicts["saved-card", name] for name in names} == {"held"}, done.output
    for name in names:
        assert causes(done.findings["grants-at-once", name]) == {("expected-state", "unpaid-granted")}


def test_what_only_the_baseline_can_show_decides_what_is_run(tmp_path):
    no_trial = {name: rule for name, rule in MONTHLY["expect"].items() if name != "trialing"}
    targets = {
        "trial": seller("trial", MONTHLY),
        "misspelt": seller("trial", MONTHLY, skip=["trail-end"], api_version="2025-08-27"),
        "unruled": seller("trial", MONTHLY, expect=no_trial),
        "one-buyer": seller("one-buyer", MONTHLY),
        "deaf": seller("trial", MONTHLY, events=["invoice.payed"], linger=0),
    }
    done = run_sellers(tmp_path, targets, "trial-end", "two-orders")

    assert all(words in done.output for words in ("`skip` has `trail-end`", "lacks the name of its release"))
    assert (done.verdicts["trial", "trial-end"], done.verdicts["trial", "two-orders"]) == ("held", "held"), done.output
    assert "gives it no trial" in done.findings["one-buyer", "trial-end"]["skipped_because"]
    assert "for one buyer" in done.findings["one-buyer", "two-orders"]["skipped_because"]
    (unruled,), (deaf,) = (done.findings[name, "baseline-payment"]["doubts"] for name in ("unruled", "deaf"))
    assert unruled["message"] == "with no fault order-1 is `trialing`, and `expect` has no rule for that"
    assert "among its `events`" in deaf["next_step"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("scenario", "flawed", "sound", "cause"),
    [
        ("delayed-failure", "shop-flaw-grants-on-completion", "shop-sound-sessions", "delayed-payment-misread"),
        ("dispute-won-late", "shop-flaw-reopens-disputes", "shop-sound-sessions", "late-event-wins"),
        (
            "resubscribed-late",
            "shop-flaw-one-subscription-per-order",
            "shop-sound-subscriptions",
            "other-checkout-wins",
        ),
        ("cancel-now-late-invoice", "shop-flaw-invoice-activates", "shop-sound-subscriptions", "late-event-wins"),
        ("cancel-now-old-again", "shop-flaw-invoice-activates", "shop-sound-subscriptions", "old-event-wins"),
        ("baseline-payment", "shop-flaw-waits-for-the-session", "shop-sound-subscriptions", "needs-earlier-event"),
        ("lost-after-commit", "flaw-subscribes-twice", "sound-subscribing", "key-changed"),
        ("three-d-secure-repeated", "flaw-challenge-as-success", "sound-subscribing", "challenge-as-success"),
    ],
)
def test_a_scenario_tells_a_flawed_reference_from_a_sound_one(tmp_path, scenario, flawed, sound, cause):
    done = run(tmp_path, "--only", scenario, "--target", flawed, "--target", sound)

    assert done.verdicts[sound, scenario] == "held", done.output
    assert done.findings[flawed, scenario]["violations"][0]["cause"] == cause


def test_only_changes_that_are_meant_to_tie_share_a_second(tmp_path):
    names = ("cancel-now-same-second-reversed", "cancel-now-late", "renewal-forged")
    done = run(tmp_path, "--target", "shop-flaw-orders-events-by-time", *only(*names))

    def seconds(scenario):
        caused = done.events("shop-flaw-orders-events-by-time", scenario, "webhook.caused")
        return sorted({each["created"] for each in caused if each["change"] != "open-1"})

    assert [done.verdicts["shop-flaw-orders-events-by-time", name] for name in names] == ["violated", "held", "held"]
    # A renewal's invoice is charged an hour after its period begins.
    assert [len(seconds(name)) for name in names] == [1, 2, 3]


@pytest.mark.long
@pytest.mark.containers
def test_a_subscription_is_played_in_containers(compose_lab):
    ran = compose_lab.paylab("run", "--only", "cancel-now-late", "--target", "shop-flaw-trusts-events")

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "VIOLATED as planted" in ran.stdout
