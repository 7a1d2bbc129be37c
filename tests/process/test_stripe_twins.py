"""A sample of the kill matrix on Stripe's dialect. scripts/kill_matrix.py takes every tool."""

import subprocess
import sys

import pytest

from support.runs import ROOT, TIMEOUT_S, Run, run

pytestmark = pytest.mark.xdist_group("stripe-twins")

FLAWS = ("flaw-keyless-refund", "flaw-trusts-empty-search", "flaw-receipt-fails-payment")


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    out = tmp_path_factory.mktemp("matrix")
    command = [sys.executable, ROOT / "scripts" / "kill_matrix.py", "--dialect", "stripe", "--out", out]
    command += [word for name in FLAWS for word in ("--target", name)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S), out


def test_flaws_are_caught_on_stripe(matrix):
    done, out = matrix
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("|  | 1 of 1 |") == len(FLAWS)
    requests = Run(None, out).events("flaw-keyless-refund.stripe", "lost-after-commit.refund", "tap.request")
    assert [each["path"] for each in requests] == ["/v1/refunds"] * 2


def test_a_fault_on_a_retrieval_spares_the_search_whose_path_looks_like_it(matrix):
    case = ("flaw-receipt-fails-payment.stripe", "each-response-lost.3")
    hit = next(each for each in Run(None, matrix[1]).events(*case, "tap.request") if each["fault"])
    assert hit["path"].startswith("/v1/payment_intents/pi_")


def test_hardened_holds_on_stripe(matrix, tmp_path):
    names = ("lost-after-commit*", "changed-amount", "declined", "overlap-in-provider", "processing-fails")
    only = [word for name in names for word in ("--only", name)]
    done = run(tmp_path, "-c", matrix[1] / "targets.json", "--target", "hardened.stripe", *only)
    assert (done.code, set(done.verdicts.values())) == (0, {"held"}), done.output
    assert ("hardened.stripe", "lost-after-commit.refund") in done.verdicts
