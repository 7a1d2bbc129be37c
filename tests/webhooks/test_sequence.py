"""`paylab sequence`, with the example adapter and with adapters that misbehave."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from paylab.config.sequence import load_sequence
from paylab.errors import InputError
from support.runs import ROOT, paylab, run

EXAMPLE = ROOT / "examples" / "webhooks"
PYTHON = [sys.executable, "-S"]
STEP = {"name": "success", "event": {"id": "evt_1"}, "expect": {"credited": 1000}}
CASE = ("adapter", "order-life-cycle")


def play(folder, sequence, *argv):
    return run(folder, sequence, "--adapter", *argv, command="sequence")


def test_the_example_holds_as_a_self_test_and_refuses_a_used_database(tmp_path):
    argv = [*PYTHON, EXAMPLE / "adapter.py", "new.sqlite"]
    done = play(tmp_path, EXAMPLE / "sequence.json", *argv)

    assert (done.code, done.verdicts) == (0, {CASE: "held"}), done.output
    assert "a pass is a self-test of paylab, and no certification" in done.output
    assert done.findings[CASE]["queries"]["status"] == "select status from orders where id = :order"
    assert paylab("verify", done.folder).returncode == 0

    again = play(tmp_path, EXAMPLE / "sequence.json", *argv)
    assert again.code == 2
    assert "it was used before" in again.output
    with closing(sqlite3.connect(tmp_path / "new.sqlite")) as db:
        assert db.execute("select count(*) from credits").fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("sound", "flawed", "invariant", "step"),
    [
        ("]).rowcount:", "]):", "expected-state", "duplicate"),
        ("<= TOLERANCE_S", ">= 0", "forgery-ignored", "stale signature"),
    ],
)
def test_a_flawed_adapter_is_caught_at_the_step_where_it_parts(tmp_path, sound, flawed, invariant, step):
    (tmp_path / "flawed.py").write_text((EXAMPLE / "adapter.py").read_text().replace(sound, flawed))
    done = play(tmp_path, EXAMPLE / "sequence.json", *PYTHON, "flawed.py", "new.sqlite")

    assert done.code == 1, done.output
    assert [each["invariant"] for each in done.findings[CASE]["violations"]] == [invariant]
    assert done.findings[CASE]["comparison"]["label"] == step


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ('print(\'{"status": 200, "settled": false, "state": {"credited": 1000}}\')', "still not settled"),
        ('print(\'{"status": 200, "settled": "true", "state": {"credited": 1000}}\')', "`settled`"),
        ('print(\'{"status": 200, "settled": true, "state": {}}\')', "lacks credited"),
        ('print(\'{"status": 200, "settled": true, "state": {"credited": 1000}}\'); raise OSError', "code 1"),
        ("print('ok')", "not one JSON object"),
        ("import signal; signal.pause()", "did not answer"),
    ],
)
def test_doubt_about_an_adapter_never_passes(tmp_path, program, reason):
    limits = {"settle_timeout": 0.1, "timeout": 0.5 if "pause" in program else 60}
    (tmp_path / "one.json").write_text(json.dumps({"steps": [STEP], **limits}))
    done = play(tmp_path, "one.json", *PYTHON, "-c", program)

    assert done.code == 3, done.output
    assert reason in done.findings["adapter", "sequence"]["doubts"][0]["message"]


def test_an_adapter_gets_its_own_words_and_a_snapshot_request_tells_it_nothing(tmp_path):
    (tmp_path / "one.yaml").write_text(json.dumps({"steps": [STEP]}))
    program = (
        "import json, sys; print(json.dumps([sys.argv[1:], json.load(sys.stdin)]), file=open('asked', 'a')); "
        'print(\'{"status": 503, "settled": true, "state": {"credited": 0}}\')'
    )
    done = play(tmp_path, "one.yaml", *PYTHON, "-c", program, "--out", "$HOME; x")

    asked = [json.loads(line) for line in (tmp_path / "asked").read_text().splitlines()]
    assert done.code == 1, done.output
    assert [request["op"] for _, request in asked] == ["deliver"] * 5 + ["snapshot"]
    assert asked[-1] == [["--out", "$HOME; x"], {"protocol": 1, "op": "snapshot", "order": "order-1"}]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([STEP, STEP], "also named"),
        ([STEP, {"name": "b", "again": "succes", "expect": {"a": 1}}], "Did you mean `success`"),
        ([STEP | {"expect": {}}], "expect"),
        ([STEP | {"event": {"type": "x"}}], "needs an `id`"),
        ([{"name": "look", "expect": {"a": 1}}], "nothing to judge"),
    ],
)
def test_a_sequence_that_could_prove_nothing_is_refused(tmp_path, steps, message):
    (tmp_path / "bad.json").write_text(json.dumps({"steps": steps}))
    with pytest.raises(InputError, match=message):
        load_sequence(tmp_path / "bad.json")
