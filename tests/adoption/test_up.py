"""`paylab up`, as a person uses it."""

import os
import signal
import subprocess

import pytest
import requests

from support.background import PAYLAB
from support.up import running


def test_typed_faults_and_the_live_ledger(tmp_path):
    with running(tmp_path, stdin=subprocess.PIPE) as up:
        up.type("lose-respons")
        up.shows("Did you mean `lose-response`?")
        up.type("lose-response\r")
        up.shows("f1 lose-response is on.")
        with pytest.raises(requests.ConnectionError):
            up.charge("first")
        up.shows("POST /charges (key first), taken by f1 lose-response")
        up.shows("C1 charge USD 10.00 (key first); now 1 charge, 0 refunds")
        up.shows("connection closed with no answer")
        up.type("off")
        up.shows("f1 lose-response is off.")
        assert up.charge("first").json()["id"] == "C1"
        up.shows("201 replayed")
        assert up.charge("second", up.direct).json()["id"] == "C2"
        up.shows("(key second), not through the proxy")
        assert "\x1b" not in up.shows("now 2 charges")
        up.type("quit")
        up.assert_gone()


def test_it_runs_with_no_stdin_and_is_told_from_another_shell(tmp_path):
    with running(tmp_path, ["sh", "-c", 'exec "$@" <&-', "sh", *PAYLAB, "up"]) as up:
        assert up.socket.parent.stat().st_mode & 0o077 == 0
        for words, cause in [
            (["decline", "atempts=1"], "Did you mean `attempts`?"),
            (["decline", "attempts=1"], "applies to every request"),
            (["decline", "1"], "NAME=VALUE"),
            (["error-before-commit status=418"], "Choose from: 401, 429, 500, 503"),
            (["seed", "10.00"], "write 1000"),
            (["clock"], "clock SECONDS"),
            (["off", "f9"], "is not on"),
            (["x" * 5000], "over the limit"),
        ]:
            refused = up.tell(*words)
            assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.output
        assert up.tell("faults").output == "No fault is on.\n"
        assert up.tell("error-before-commit", "status=429", "attempts=1").output == "f1 error-before-commit is on.\n"
        assert [up.charge("a").status_code, up.charge("a").status_code] == [429, 201]
        up.tell("processing")
        assert up.charge("b").json()["status"] == "processing"
        assert up.tell("off", "processing").output == "f2 processing is off.\n"
        assert up.tell("ledger").output == "C1 charge USD 10.00 (key a)\n"
        assert [up.tell(order).exit_code for order in ("resolve", "seed 500 EUR", "clock 90000", "help")] == [0] * 4
        assert up.tell("ledger").output.splitlines()[1:] == [
            "C2 charge USD 10.00 (key b)",
            "C3 charge EUR 5.00 (seeded)",
        ]
        up.process.send_signal(signal.SIGTERM)
        up.assert_gone()
    assert "No lab is running" in up.tell("ledger").stderr


def test_it_outlasts_the_end_of_stdin_and_stops_on_ctrl_c(tmp_path):
    with running(tmp_path) as up:
        assert up.tell("ledger").output == "The ledger is empty.\n"
        assert up.tell("faults").exit_code == 0
        os.killpg(up.process.pid, signal.SIGINT)
        up.assert_gone()
        up.shows("The lab has stopped.")


def test_a_dead_toxiproxy_ends_it_as_a_lab_error(tmp_path):
    with running(tmp_path) as up:
        next(each for each in up.family if "toxiproxy" in each.name()).kill()
        up.assert_gone(code=2)
        up.shows("LAB ERROR")
