"""A sample of the reference shops. scripts/kill_matrix.py takes every one."""

import pytest

from paylab.checks.causes import CAUSES
from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab_shop.cli import VARIANTS
from support.runs import Run, paylab, run

DEEP = "shop-deep-parks-early-refunds"


def test_every_shop_is_a_reference_target():
    shops = (target for name, target in load_config(REFERENCE_CONFIG).targets.items() if name.startswith("shop-"))
    assert {shop.command[3] for shop in shops} == set(VARIANTS)


def test_the_seeded_shop_is_caught_where_the_fixed_one_holds(tmp_path):
    names = ["life-cycle", "late-success", "forged-stale"]
    done = run(tmp_path, "--suite", "webhooks", *(word for name in names for word in ("--only", name)))

    assert done.code == 0, done.output
    assert [done.verdicts["shop-fixed", name] for name in names] == ["held"] * 3
    causes = [done.findings["shop-seeded", name]["violations"][0]["cause"] for name in names]
    assert causes == ["no-duplicate-check", "late-event-wins", "timestamp-unchecked"]
    assert set(causes) <= set(CAUSES)
    parted = done.findings["shop-seeded", "life-cycle"]["comparison"]
    assert (parted["step"], parted["label"], parted["standing"]) == (3, "redeliver pay", "paid")
    assert parted["fields"][1] == {"name": "credits", "expected": [1000], "stored": 2000, "agrees": False}
    assert paylab("verify", done.folder).returncode == 0


@pytest.mark.parametrize(
    ("scenario", "flawed", "sound", "cause"),
    [
        ("killed-in-call-back", "drops-taken-jobs", "queued", "lost-in-crash"),
        ("call-back-fails-refused", "always-acknowledges", "fetching", "failure-acknowledged"),
        ("write-fails.2", "marks-before-applying", "deferring", "marked-before-applied"),
        ("webhook-before-response", "races-checkout", "checkout", "races-own-request"),
    ],
)
def test_a_fault_tells_a_flawed_shop_from_a_sound_one(tmp_path, scenario, flawed, sound, cause):
    done = run(tmp_path, "--only", scenario, "--target", f"shop-flaw-{flawed}", "--target", f"shop-sound-{sound}")

    assert done.verdicts[f"shop-sound-{sound}", scenario] == "held", done.output
    assert [each["cause"] for each in done.findings[f"shop-flaw-{flawed}", scenario]["violations"]] == [cause]


def test_a_refused_event_comes_again_and_an_acknowledged_one_never(tmp_path):
    done = run(tmp_path, "--only", "late-success", "--target", "shop-sound-deferring")

    assert done.code == 0, done.output
    case = ("shop-sound-deferring", "late-success")
    statuses = {each["delivery"]: each["status"] for each in done.events(*case, "delivery.ended")}
    answers = {}
    for sent in done.events(*case, "delivery.sent"):
        answers.setdefault(sent["event_type"], []).append(statuses[sent["delivery"]])
    assert answers["charge.succeeded"] == [200]
    assert answers["refund.created"] == [409, 409, 200]
    assert answers["payment_intent.created"] == [422] * 5


def test_an_acknowledgement_that_comes_on_a_later_retry_kills_the_app_too(tmp_path):
    steps = "[pay, refund, {deliver: {of: refund, kill_on_ack: true}}, {deliver: pay}]"
    (tmp_path / "early.yaml").write_text(f"{{name: early, kind: app, steps: {steps}}}")
    done = run(tmp_path, "--target", "shop-sound-deferring", "early.yaml")

    assert done.verdicts == {("shop-sound-deferring", "early"): "held"}, done.output
    events = done.events("shop-sound-deferring", "early", "delivery.sent", "delivery.ended", "part.killed")
    (killed,) = [index for index, event in enumerate(events) if event["type"] == "part.killed"]
    sent, ended = events[killed - 2 : killed]
    assert (sent["event_type"], sent["why"], ended["status"]) == ("refund.created", "retry", 200)


@pytest.mark.search
def test_the_explorer_finds_the_deep_flaw_and_its_file_fails_again(tmp_path):
    done = run(tmp_path, "--target", DEEP, "--max-schedules", "45", command="explore")

    found = sorted((done.folder / "found").glob("*.yaml"))
    assert found, done.output
    assert found[0].stem.count("-then-") == 1
    replay = run(tmp_path, "--target", DEEP, "--scenario", found[0].rename(tmp_path / "found.yaml"))
    assert list(replay.verdicts.values()) == ["violated"], replay.output


@pytest.mark.long
@pytest.mark.containers
def test_the_shops_run_in_containers(compose_lab):
    ran = compose_lab.paylab("run", "--suite", "webhooks", "--only", "duplicate-after-restart")

    done = Run(ran, compose_lab.folder / "evidence")
    assert done.code == 0, done.output
    assert {target: verdict for (target, _), verdict in done.verdicts.items()} == {
        "shop-seeded": "violated",
        "shop-fixed": "held",
    }
