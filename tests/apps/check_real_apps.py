"""Other people's Stripe integrations show what docs/real-apps.md says of them.

They are installed as that page says, in a temporary folder, which takes minutes. So this file's name keeps it out of a
plain `pytest` run. It needs Node.js, curl and PostgreSQL. To run it:

    make apps
"""

import os
import shutil
import subprocess
import sys
from functools import cache

import pytest
import yaml

from support.postgres import PASSWORD, local_server
from support.runs import ROOT, run
from support.targets import EXAMPLES, only

BASELINE = "baseline-payment"
INSTALL_TIMEOUT_S = 900
PAGE = (ROOT / "docs" / "real-apps.md").read_text()
HELD = None
# By example and target: a scenario for each distinct violation, with its cause, and some that hold.
# A tie is named as the cause only if the same changes have held without one.
RESULTS = {
    ("apps/better-auth", "better-auth"): {
        "own-resumption-overtaken": HELD,
        "return-before-events": HELD,
        "cancel-at-period-end-old-again": "old-event-wins",
        "write-fails.1": "failure-acknowledged",
        "sql-payment-deadlock.1": "failure-acknowledged",
    },
    ("apps/django-payments", "django-payments"): {
        "return-unpaid-processing": HELD,
        "own-change-unconfirmed-refund": HELD,
        "odd-refund": "no-event-heard",
        "own-change-refund": "no-duplicate-check",
    },
    ("apps/drf-stripe", "drf-stripe"): {
        "payment-dropped": HELD,
        "cancel-now-late": "late-event-wins",
        "change-dropped-cancellation": "job-misreads",
    },
    ("apps/sync-engine", "sync-payments"): {"decline-then-success": HELD, "same-second-in-order": "timestamp-tie"},
    ("apps/sync-engine", "sync-subscriptions"): {
        "cancel-now": HELD,
        "cancel-at-period-end-old-again": HELD,
        "change-dropped-cancellation": HELD,
        "cancel-now-same-second": "timestamp-tie",
    },
    ("webhooks/djstripe", "django-sound"): {"late-success": HELD, "refund-fails-later": HELD},
    ("apps/vendure", "vendure"): {
        "duplicate": HELD,
        "odd-refund": "no-event-heard",
        "own-change-refund": "action-misrecorded",
    },
}


@pytest.fixture(scope="module")
def postgres():
    with local_server() as server:
        server.sql(f"create role postgres login createdb password '{PASSWORD}'")
        yield server


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy of an example with its packages, of which `others` replace those that it pins. No install script runs."""

    @cache
    def install(example, *others):
        folder = tmp_path_factory.mktemp("app")
        ignored = shutil.ignore_patterns("node_modules", "evidence", ".venv")
        shutil.copytree(EXAMPLES / example, folder, ignore=ignored, dirs_exist_ok=True)
        steps = [["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]]
        if (requirements := folder / "requirements.txt").exists():
            pins = dict(pin.split("==") for pin in (*requirements.read_text().split(), *others))
            pip = [".venv/bin/pip", "install", "--quiet", "--only-binary", ":all:"]
            steps = [[sys.executable, "-m", "venv", ".venv"], [*pip, *map("==".join, pins.items())]]
        for step in steps:
            subprocess.run(step, cwd=folder, check=True, timeout=INSTALL_TIMEOUT_S)
        return folder

    return install


def target_of(folder, name):
    return yaml.safe_load((folder / "paylab.yaml").read_text())["targets"][name]


@pytest.fixture
def play(tmp_path, postgres):
    def played(folder, name, scenarios, **keys):
        target = target_of(folder, name) | keys
        if target["database"].startswith("postgresql:"):
            role = target["database"].split(":")[1].lstrip("/")
            postgres.sql(f"create database {(database := tmp_path.name.lower())} owner {role}")
            target["database"] = postgres.url(database, role)
        (config := folder / "played.yaml").write_text(yaml.safe_dump({"targets": {name: target}}))
        path = os.pathsep.join([str(folder / ".venv" / "bin"), os.environ["PATH"]])
        return run(tmp_path, "-c", config, "--runtime", "process", "--jobs", 2, *only(*scenarios), env={"PATH": path})

    return played


def causes_by_scenario(done):
    """A case that neither held nor was violated gives its verdict."""
    return {
        scenario: found["violations"][0]["cause"]
        if found["verdict"] == "violated"
        else {"held": HELD}.get(found["verdict"], found["verdict"])
        for (_, scenario), found in done.findings.items()
    }


@pytest.mark.parametrize(("example", "name"), RESULTS, ids=[name for _, name in RESULTS])
def test_it_shows_what_the_page_says(installed, play, example, name):
    expected = {BASELINE: HELD} | RESULTS[example, name]
    done = play(installed(example), name, [scenario.removesuffix(".1") for scenario in expected])
    assert causes_by_scenario(done) == expected, done.output
    assert [scenario for scenario, cause in expected.items() if cause and f"`{scenario}`" not in PAGE] == []


@pytest.mark.parametrize("example", sorted({example for example, _ in RESULTS}))
def test_the_page_gives_the_length_of_its_config(example):
    lines = len((EXAMPLES / example / "paylab.yaml").read_text().splitlines())
    row = next(row for row in PAGE.splitlines() if f"(../examples/{example})" in row)
    assert row.split("|")[3].strip() == str(lines)
    assert lines <= 35 or example != "apps/better-auth"


@pytest.mark.parametrize(
    ("example", "pin", "words"),
    [
        ("django-payments", "stripe==17.2.0", ["with 500", "in get_form", "TypeError: Object of type Session"]),
        ("drf-stripe", "stripe==17.2.0", ["No module named 'stripe.error'"]),
        ("drf-stripe", "pydantic==2.14.4", ["with 500", "in handle_webhook_event", "request.id"]),
    ],
)
def test_a_newer_library_leaves_it_in_doubt_and_the_traceback_is_shown(installed, play, example, pin, words):
    done = play(installed(f"apps/{example}", pin), example, [BASELINE])
    assert (done.code, causes_by_scenario(done)) == (3, {BASELINE: "inconclusive"}), done.output
    assert [each for each in words if each not in done.output] == [], done.output


def test_django_payments_refuses_the_event_of_a_payment_that_began_before_stripe_17(installed, play):
    older, newer = installed("apps/django-payments"), installed("apps/django-payments", "stripe==17.2.0")
    begin = "from shop.urls import pay; pay(None, {order})"
    checkout = [
        target_of(newer, "django-payments")["checkout"][0],
        {"command": [str(older / ".venv" / "bin" / "python"), "manage.py", "shell", "-c", begin]},
    ]
    done = play(newer, "django-payments", [BASELINE], checkout=checkout)
    assert done.code == 3, done.output
    assert "checkout.session.completed with 500" in done.output
    assert "in process_data" in done.output


def test_dj_stripe_alone_keeps_a_refund_that_failed(installed, play):
    folder = installed("webhooks/djstripe")
    refunded = "select json_extract(stripe_data, '$.amount_refunded') from djstripe_charge where id = :charge_id"
    rules = {rule: {"refunded": "{refunded}"} for rule in ("paid", "part_refunded", "refunded")}
    # That module holds no handler.
    env = target_of(folder, "django-sound")["env"] | {"HANDLERS": "store.models"}
    keys = {"env": env, "state": {"refunded": refunded}, "expect": {"unpaid": {"refunded": None}} | rules}
    done = play(folder, "django-sound", ["life-cycle", "refund-fails-later"], **keys)
    assert list(done.verdicts.values()) == ["held", "violated"], done.output


def test_drf_stripe_fails_a_users_second_checkout(installed, play):
    done = play(installed("apps/drf-stripe"), "drf-stripe", ["resubscribed"])
    assert causes_by_scenario(done) == {"resubscribed": "skipped"}, done.output
    log = (done.folder / "logs" / "drf-stripe" / "resubscribed" / "target.log").read_text()
    assert "UNIQUE constraint failed: drf_stripe_stripeuser.user_id" in log


def test_vendure_stores_a_refund_that_has_the_deprecated_fields(installed, play):
    folder, scenarios = installed("apps/vendure"), ["own-change-refund", "own-change-unconfirmed-part-refund"]
    actions = target_of(folder, "vendure")["actions"]
    actions["refund"][-1]["json"]["variables"]["refund"] |= {"shipping": 0, "adjustment": 0}
    done = play(folder, "vendure", scenarios, actions=actions)
    assert causes_by_scenario(done) == dict.fromkeys(scenarios, HELD), done.output


def test_better_auth_gives_notice_and_changes_the_plan_through_the_portal(installed, play):
    def through_the_portal(route, body, change):
        press = ["curl", "-fsS", "-d", f"press={change} {{subscription_id}}", "{provider_direct_url}/hosted/{portal}"]
        save = {"portal": {"json": "/url", "pattern": "(bps_.+)"}}
        return [{"path": f"/api/auth/subscription/{route}", "json": body, "save": save}, {"command": press}]

    actions = {
        "cancel_at_period_end": through_the_portal("cancel", {"returnUrl": "/"}, "cancel_at_period_end"),
        "change_plan": through_the_portal("upgrade", {"plan": "plus"}, "change_plan"),
    }
    scenarios = ["own-change-notice", "own-change-plan"]
    done = play(installed("apps/better-auth"), "better-auth", scenarios, actions=actions)
    assert causes_by_scenario(done) == dict.fromkeys(scenarios, HELD), done.output
