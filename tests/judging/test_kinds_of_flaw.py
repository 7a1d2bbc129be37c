"""Real runs on small targets: each kind of flaw is caught and named, and no sound twin is blamed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.runs import ROOT, TIMEOUT_S, Run, paylab, run
from support.targets import causes, only

HERE = Path(__file__).parent
CONFIG = yaml.safe_load((HERE / "targets.yaml").read_text())


def target(base, program, flaw, **settings):
    return CONFIG[f"x-{base}"] | {"command": ["{python}", "-S", f"{program}.py", flaw], **settings}


def run_targets(folder, targets, *arguments):
    shutil.copytree(HERE, folder, dirs_exist_ok=True)
    (folder / "paylab.yaml").write_text(json.dumps({"targets": targets}))
    return run(folder, "-c", "paylab.yaml", *arguments)


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    folder = shutil.copytree(HERE, tmp_path_factory.mktemp("matrix"), dirs_exist_ok=True)
    command = [sys.executable, ROOT / "scripts" / "kill_matrix.py", "--config", "targets.yaml", "--out", "evidence"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_S)
    return Run(done, folder / "evidence")


def test_each_flaw_is_caught_for_its_cause_and_each_twin_holds(matrix):
    assert matrix.code == 0, matrix.done.stderr
    assert {target for target, _ in matrix.findings} == set(CONFIG["targets"])
    assert paylab("verify", matrix.folder).returncode == 0


def test_a_sound_twin_skips_only_what_it_turns_down_or_never_sends(matrix):
    assert {key for key, verdict in matrix.verdicts.items() if verdict == "skipped"} == {
        ("tool-dollars-only", "value-on-retry-yen"),
        ("tool-polls", "each-response-lost.1"),
        ("price-dollars-only", "price-yen"),
    }


def test_a_violation_leads_with_what_the_app_answered(matrix):
    (violation,) = matrix.findings["app-crashes-on-refund", "life-cycle"]["violations"]
    assert violation["message"].startswith("the app answered charge.refunded with 500, 5 times (no such column")


def test_a_race_of_calls_is_reported_as_sampled(matrix):
    assert matrix.findings["tool-sound", "calls-at-once"]["tries"] == 5


def test_a_target_that_never_works_is_not_tested_further(tmp_path):
    targets = {
        "silent": target("tool", "tool", "never-confirms"),
        "unanswered": target("app", "app", "never-acknowledges-500"),
        "applies-and-refuses": target("app", "app", "never-acknowledges-400"),
        "ignores-and-refuses": target("app", "app", "declines-other-types"),
        "deaf": target("app", "app", "other-events"),
        "old": target("app", "app", "old-sdk"),
        "old-and-told": target("app", "app", "old-sdk", api_version="2024-06-20"),
    }
    done = run_targets(tmp_path, targets, *only("repeat-after-success", "duplicate"))

    assert (done.code, done.verdicts["old-and-told", "duplicate"]) == (3, "held"), done.output
    doubts = {name: each["doubts"][0] for (name, scenario), each in done.findings.items() if "baseline" in scenario}
    assert doubts.keys() == targets.keys() - {"old-and-told", "ignores-and-refuses"}
    assert list(done.verdicts.values()).count("held") == 2
    assert "went through, and the target did not say so" in doubts["silent"]["message"]
    assert "answered payment_intent.succeeded with 500" in doubts["unanswered"]["message"]
    assert "charge.succeeded, charge.updated, payment_intent.succeeded" in doubts["deaf"]["message"]
    assert "secret" not in doubts["deaf"]["next_step"]
    assert "this SDK expects 2024-06-20" in doubts["old"]["message"]
    assert doubts["old"]["next_step"].startswith("Set `api_version`")


def test_state_that_leaks_between_cases_is_no_violation(tmp_path):
    def tool(flaw, file, lookup=None):
        own = target("tool", "tool", flaw, repeat_baseline=True, lookup=lookup)
        own["charge"] = own["charge"] | {"json": own["charge"]["json"] | {"account": None}}
        return own | {"env": own["env"] | {"DB": file}}

    lookup = CONFIG["x-tool"]["lookup"] | {"json": {"key": "{key}", "account": None}}
    leaking = {
        "by-reply": tool("remembers", "reply.db"),
        "by-amount": tool("binds-amount", "amount.db"),
        "by-lookup": tool("none", "lookup.db", lookup),
    }
    sound = tool("binds-amount", "{state_dir}/db", lookup)
    first = run_targets(tmp_path, leaking | {"sound": sound}, *only("lost-after-commit"))

    assert first.verdicts["sound", "lost-after-commit"] == "held", first.output
    assert first.verdicts.keys() == {("sound", "lost-after-commit"), *((name, "baseline") for name in leaking)}
    for name in leaking:
        (doubt,) = first.findings[name, "baseline"]["doubts"]
        assert (doubt["code"], "`{state_dir}`" in doubt["next_step"]) == ("leak", True)
    assert paylab("verify", first.folder).returncode == 0
    next_run = run_targets(tmp_path, {"by-reply": leaking["by-reply"]}, *only("baseline"))
    assert "`{state_dir}`" in next_run.findings["by-reply", "baseline"]["doubts"][0]["next_step"]


def test_a_written_short_payment_is_judged_by_the_rule_for_it(tmp_path):
    (tmp_path / "short.yaml").write_text("steps: [open: {amount: 500}, pay, deliver]")
    no_rule = {name: rule for name, rule in CONFIG["x-app"]["expect"].items() if name != "underpaid"}
    targets = {
        "sound": target("app", "app", "none"),
        "flawed": target("app", "app", "any-payment-pays"),
        "no-rule": target("app", "app", "none", expect=no_rule),
        "any-price": target("any-price", "app", "none"),
    }
    done = run_targets(tmp_path, targets, "--scenario", "short.yaml")

    verdicts = [done.verdicts[name, "short"] for name in targets]
    assert verdicts == ["held", "violated", "inconclusive", "held"], done.output
    assert "`underpaid`" in done.findings["no-rule", "short"]["doubts"][0]["next_step"]


def test_late_work_is_seen_for_as_long_as_linger_says(tmp_path):
    (tmp_path / "late.yaml").write_text("steps: [pay, deliver, redeliver, linger]")
    targets = {
        "late": target("app", "app", "books-again-later", linger=3),
        "off": target("app", "app", "none", linger=0),
    }
    done = run_targets(tmp_path, targets, "--scenario", "late.yaml")

    assert causes(done.findings["late", "late"]) == {("expected-state", "changed-unprompted")}, done.output
    assert done.verdicts["off", "late"] == "skipped"
