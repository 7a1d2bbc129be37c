"""Apps that paylab did not ship, configured as a user would."""

import json
import shutil
from pathlib import Path

import pytest

from paylab.config.catalogue import load_scenarios
from paylab.config.file import load_config
from paylab.errors import InputError
from support.runs import run

EVENTS = "payment_intent.created, charge.succeeded, charge.updated, payment_intent.succeeded"
BASELINE = "baseline-payment"
ENV = {
    "PORT": "{port}",
    "DB": "{state_dir}/shop.db",
    "SECRET": "{webhook_secret}",
    "STRIPE_URL": "{provider_url}",
    "STRIPE_KEY": "{provider_key}",
}
APP = {
    "kind": "app",
    "setup": ["python", "-S", "plain_app.py", "setup"],
    "command": ["python", "-S", "plain_app.py"],
    "env": ENV,
    "webhook": "/hook",
    "metadata": {"order_id": "{order}"},
    "database": "sqlite:///{state_dir}/shop.db",
    "state": {
        "status": "select status from orders where id = :order",
        "credits": "select paid - refunded from orders where id = :order",
    },
    "expect": {
        "unpaid": {"status": "pending", "credits": 0},
        "paid": {"status": "paid", "credits": "{paid}"},
        "refunded": {"status": "refunded", "credits": 0},
    },
}


def configure(folder, **targets):
    shutil.copy(Path(__file__).with_name("plain_app.py"), folder)
    (folder / "paylab.yaml").write_text(json.dumps({"targets": {name: APP | own for name, own in targets.items()}}))
    return folder / "paylab.yaml"


def only(*names):
    return [word for name in names for word in ("--only", name)]


def test_a_sound_app_gets_no_alarm_and_its_setup_runs_once(tmp_path):
    held = ["late-success", "forged-no-signature", "two-orders", "write-fails.1", "siblings-at-once"]
    done = run(tmp_path, "-c", configure(tmp_path, app={}), *only(*held, "partial-refunds"))

    assert done.code == 0, done.output
    assert done.verdicts == {("app", name): "held" for name in held} | {("app", "partial-refunds"): "skipped"}
    assert (tmp_path / "setup.count").read_text() == "ran\n"
    assert "exited by itself" in done.findings["app", "forged-no-signature"]["notes"][0]["message"]
    # Its `setup` makes three orders, so later tries would have had no row to pay.
    assert 1 <= done.findings["app", "siblings-at-once"]["tries"] <= 3
    assert "`part_refunded`" in (done.folder / "boundary.txt").read_text()
    assert "whsec_" not in (done.folder / "trace.jsonl").read_text()


def test_a_checkout_names_the_order_and_sets_the_price(tmp_path):
    checkout = {"path": "/checkout", "order": "/id", "payment_id": "/secret"}
    config = configure(tmp_path, app={"checkout": checkout})
    done = run(tmp_path, "-c", config, *only("life-cycle", "webhook-before-response"))

    assert (done.code, set(done.verdicts.values())) == (0, {"held"}), done.output
    [opened] = done.events("app", "life-cycle", "order.opened")
    assert (opened["stored_as"], opened["amount"], opened["currency"]) == (103, 2599, "eur")


def test_doubt_is_never_a_pass_and_a_2xx_proves_nothing(tmp_path):
    config = configure(
        tmp_path,
        lazy={"env": ENV | {"QUIRK": "stores-nothing"}},
        twice={"env": ENV | {"QUIRK": "second-row"}},
        deaf={"env": ENV | {"SECRET": "another"}},
        busy={"settled": "select count(*) = 0 from orders", "timeout": 2},
        broken={"setup": ["python", "-S", "-c", "raise SystemExit(7)"]},
        vacuous={"state": {"one": "select 1"}, "expect": {"paid": {"one": True}}},
    )
    done = run(tmp_path, "-c", config, "--only", BASELINE)

    def said(target):
        finding = done.findings[target, BASELINE]
        return finding["verdict"], (finding["violations"] or finding["doubts"])[0]["message"]

    assert said("lazy") == ("inconclusive", f"with no fault the target stored nothing for order-1, after {EVENTS}")
    assert said("twice") == ("violated", "after step 2 (deliver), order-1 has several rows for status")
    assert said("broken") == ("inconclusive", "`setup` exited with code 7")
    for target, words in {"deaf": "with 400", "busy": "within|still not true", "vacuous": "before it was paid"}.items():
        verdict, message = said(target)
        assert verdict == "inconclusive"
        assert any(each in message for each in words.split("|")), message
    assert len(done.events("deaf", BASELINE, "delivery.sent")) == 4 * 5
    assert "vacuous: No declared field could reveal a double credit" in done.output
    assert "lazy: No declared field" not in done.output


def test_a_write_that_starts_like_a_read_ends_the_run_as_bad_input(tmp_path):
    state = APP["state"] | {"status": "with gone as (select 1) delete from orders returning status"}
    done = run(tmp_path, "-c", configure(tmp_path, app={"state": state}), "--only", BASELINE)

    assert done.code == 2
    assert "The query of `status` is refused, because it writes" in done.output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settled": "delete from jobs"}, "read-only"),
        ({"state": {"status": "select 1; drop table orders"}}, "read-only"),
        ({"state": {"status": "select 1 where :order_id"}}, "unknown parameter `:order_id`"),
        ({"state": {"status": "select 1 where id = '{order}'"}}, "Write :order"),
        ({"expect": {"paid": {"credit": 1}}}, "Did you mean `credits`"),
        ({"expect": {"paid": {"credits": "{piad}"}}}, "Did you mean `{paid}`"),
        ({"database": "sqlite:///shop.db"}, "must lie in `{state_dir}`"),
        ({"database": "sqlite:///{state_dir}/../shop.db"}, "must lie in `{state_dir}`"),
        ({"database": "postgresql://shop@localhost/shop"}, "give the URL as `{database_url}`"),
        ({"checkout": {"path": "/checkout", "order": "order.id"}}, "Write /order/id"),
    ],
)
def test_a_config_that_cannot_be_judged_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(InputError) as refusal:
        load_config(configure(tmp_path, app=change))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("typed", "used"),
    [
        ({"URL": "postgres://u:p@localhost:5432/shop?x=1"}, "postgres://u:p@localhost:5432/{database_name}?x=1"),
        ({"URL": "postgresql+psycopg://shop@localhost/shop"}, "postgresql+psycopg://shop@localhost/{database_name}"),
        ({"DSN": "user=shop dbname=shop port=5432"}, "user=shop dbname={database_name} port=5432"),
        ({"PGDATABASE": "shop", "PGUSER": "shop"}, "{database_name}shop"),
        ({"DB_NAME": "shop", "OTHER": "postgres://h/shop_2"}, "{database_name}postgres://h/shop_2"),
    ],
)
def test_the_usual_ways_to_name_a_postgres_database_lead_to_the_throwaway_one(tmp_path, typed, used):
    config = configure(tmp_path, app={"database": "postgresql://shop@localhost/shop", "env": typed})
    assert "".join(load_config(config).targets["app"].env.values()) == used


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["refund"], "needs a `pay`"),
        (["pay", "pay"], "already paid"),
        (["pay", {"refund": {"percent": 60}}, {"refund": {"percent": 60}}], "more than is left"),
        (["pay", {"deliver": "refund"}], "has not happened"),
        (["pay", {"deliver": "payment"}], "Did you mean `pay`"),
        ([{"forge": "wrong-secret"}], "a `pay` must follow"),
        (["restart"], "nothing to judge"),
    ],
)
def test_a_scenario_that_cannot_be_played_is_refused(tmp_path, steps, message):
    (tmp_path / "own.yaml").write_text(json.dumps({"kind": "app", "steps": steps}))
    with pytest.raises(InputError, match=message):
        load_scenarios(tmp_path / "own.yaml")
