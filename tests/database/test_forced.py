"""Suite `database` on a few of the reference shops. `make races` runs all of it on all of them."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from paylab.config.file import load_config
from paylab.config.scenario import Scenario
from paylab.explore.schedule import Part
from paylab.explore.space import Space
from paylab.trace.case import Case
from paylab.trace.reader import read_line
from paylab.trace.statements import DatabaseFacts
from support.browser import opened
from support.postgres import PASSWORD, local_server
from support.runs import TIMEOUT_S, paylab, run
from support.targets import EXAMPLES, copy_example, only

RACE = "race-same-event-one-instance"
SCENARIOS = {
    "sound-unique-claim": [RACE, "sql-payment-deadlock.1"],
    "flaw-check-then-act": [f"{RACE}.2"],
    "flaw-mutex": [f"{RACE}.2", "race-same-event-two-instances.2"],
    "flaw-overwrites-wallet": ["race-other-order-one-instance.5"],
    "flaw-marker-first": ["sql-payment-killed-after-commit.1"],
    "flaw-busy": [f"{RACE}.3"],
}


@pytest.fixture(scope="module")
def postgres():
    with local_server() as server:
        yield server


@pytest.fixture(scope="module")
def play(postgres, tmp_path_factory):
    """Runs one shop, as a user's own target, with some of its keys changed."""
    shops = copy_example("database", tmp_path_factory.mktemp("shops"))
    targets = yaml.safe_load((shops / "paylab.yaml").read_text())["targets"]

    def play_one(name, *arguments, command="run", **keys):
        target = targets[name] | {"database": postgres.url("shop"), "repeat_baseline": False} | keys
        del target["reference"]
        folder = tmp_path_factory.mktemp(name)
        (config := shops / f"{folder.name}.yaml").write_text(json.dumps({"targets": {"shop": target}}))
        return run(folder, "-c", config, *arguments, command=command)

    return play_one


@pytest.fixture(scope="module")
def played(play):
    runs = {}
    return lambda name: runs.get(name) or runs.setdefault(name, play(name, *only(*SCENARIOS[name])))


def marked(finding):
    return [(row["side"], row["sql"], row["mark"]) for row in finding["forced"]["rows"] if row["mark"]]


def test_a_unique_claim_blocks_its_rival_and_the_pass_says_what_was_covered(played):
    done = played("sound-unique-claim")

    assert done.code == 0, done.output
    assert [done.findings["shop", f"{RACE}.{n}"]["forced"]["rivals"] for n in (1, 2, 3)] == ["ended", *["blocked"] * 2]
    assert "shop: no fault in 5 forced schedules, at 3 statements, in race-same-event, sql-payment." in done.output
    boundary = " ".join((done.folder / "boundary.txt").read_text().split())
    assert "`commit` was held until the rival, charge.succeeded, waited for a lock" in boundary
    errors = [each["error"] for each in done.events("shop", "sql-payment-deadlock.1", "db.statement") if each["error"]]
    assert errors == ["40P01"]


def test_a_check_that_goes_stale_is_marked_and_plays_again(played):
    done = played("flaw-check-then-act")
    finding = done.findings["shop", f"{RACE}.2"]

    assert (done.code, finding["violations"][0]["cause"]) == (1, "stale-check"), done.output
    assert marked(finding) == [
        (1, "select ? from credits where change = ?", "goes stale"),
        (2, "insert into credits values (?, ?, ?, ?)", "changes what the other read"),
    ]
    assert "<== GOES STALE" in done.output
    assert paylab("verify", done.folder).returncode == 0
    again = run(done.folder.parent / "again", *shlex.split(finding["rerun"])[2:], cwd=done.folder.parent)
    assert marked(again.findings["shop", f"{RACE}.2"]) == marked(finding)


def test_the_page_shows_the_statements_side_by_side(played):
    with opened(played("flaw-check-then-act").folder, f"shop/{RACE}.2") as page:
        stale, write = (page.locator(".statements .marked").nth(index) for index in (0, 1))
        expect(stale).to_contain_text("goes stale")
        assert stale.bounding_box()["x"] < write.bounding_box()["x"]
        assert stale.bounding_box()["y"] < write.bounding_box()["y"]
        stale.get_by_role("link").click()
        assert json.loads(page.locator("dialog pre").inner_text())["rows"] == 0


def test_a_mutex_holds_on_one_instance_within_a_stated_time_and_not_on_two(played):
    done = played("flaw-mutex")

    assert list(done.verdicts.values()) == ["held", "violated"], done.output
    assert "taken to wait inside the app" in done.findings["shop", f"{RACE}.2"]["notes"][0]["message"]


def test_a_balance_must_end_as_it_does_when_the_two_orders_come_in_turn(played):
    (finding,) = played("flaw-overwrites-wallet").findings.values()

    assert finding["violations"][0]["cause"] == "stale-read"
    assert [(each["expected"], each["stored"]) for each in finding["comparison"]["fields"]] == [([2000], 1000)]


def test_a_marker_that_commits_alone_is_marked(played):
    (finding,) = played("flaw-marker-first").findings.values()

    assert finding["violations"][0]["cause"] == "write-stands-alone"
    assert marked(finding) == [(1, "insert into applied values (?) on conflict do nothing", "stands alone")]


def test_a_poller_does_not_move_the_aim_and_no_value_reaches_the_pack(played):
    done = played("flaw-busy")
    (finding,) = done.findings.values()

    assert finding["violations"][0]["cause"] == "stale-check", done.output
    assert any(each.get("is_background") and "skip locked" in each["sql"] for each in done.trace)
    assert len(finding["forced"]["rows"]) < 30
    assert "skip locked" not in str(finding["forced"]["rows"])
    written = b"".join(path.read_bytes() for path in done.folder.rglob("*") if path.is_file())
    assert [each for each in (PASSWORD, "setting-1", "before the change") if each.encode() in written] == []


def test_the_pytest_plugin_goes_on_from_the_rehearsal_to_its_cases(played):
    config = played("flaw-marker-first").done.args[-3]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "--paylab",
        config,
        "-k",
        "payment-killed-after",
    ]

    done = subprocess.run(command, cwd=Path(config).parent, capture_output=True, text=True, timeout=TIMEOUT_S)

    assert (done.returncode, "<== STANDS ALONE" in done.stdout) == (1, True), done.stdout


def test_statements_that_go_round_the_proxy_are_no_pass(play, postgres):
    own_url = {"DATABASE_URL": postgres.url("shop"), "HOST": "{host}", "PORT": "{port}"}
    env = own_url | {"WEBHOOK_SECRET": "{webhook_secret}"}

    done = play("flaw-check-then-act", "--only", RACE, allow_ports=[postgres.port], env=env)

    assert (done.code, list(done.verdicts.values())) == (3, ["skipped"]), done.output
    assert "its races were only sampled" in done.output


def test_the_explorer_puts_a_fault_on_a_statement_beside_another(played):
    done = played("sound-unique-claim")
    lines = (done.folder / "trace.jsonl").read_bytes().splitlines()
    events = [read_line(line, number) for number, line in enumerate(lines, 1)]
    baseline = Case(each for each in events if each.case == "shop/baseline-payment")
    target = load_config(EXAMPLES / "database" / "paylab.yaml").targets["sound-unique-claim"]
    space = Space(target, None, True, (Part("pay", "pay", "the payment"),), DatabaseFacts.of(baseline))

    first = space.first(baseline)
    second = [each for schedule in first for each in space.deeper(schedule, baseline)]

    pairs = {frozenset(each.faults) for each in second}
    assert {frozenset({"kill-after-commit-pay", "reverse-pay"}), frozenset({"race-pay", "restart-pay"})} <= pairs
    assert frozenset({"race-pay", "kill-on-ack-pay"}) not in pairs
    assert all(Scenario.model_validate(each.document()).steps for each in second)
