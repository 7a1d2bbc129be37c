"""Suite core on the process runtime, and the ways in which it must fail."""

import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from paylab.cli import cli
from paylab.config.file import REFERENCE_CONFIG
from paylab.play import faults
from paylab.runner.cases import CaseRunner
from paylab.trace.case import Case
from support.runs import ROOT, run
from support.tool_traces import Story

TABLE = {
    ("seeded", "baseline"): ("held", [1000], ["succeeded"]),
    ("seeded", "lost-after-commit"): ("violated", [1000, 1000], ["failed", "succeeded"]),
    ("seeded", "lost-before-commit"): ("held", [1000], ["failed", "succeeded"]),
    ("seeded", "changed-amount"): ("violated", [1000, 1500], ["failed", "succeeded"]),
    ("seeded", "status-after-loss"): ("violated", [1000], ["failed"]),
    ("fixed", "baseline"): ("held", [1000], ["succeeded"]),
    ("fixed", "lost-after-commit"): ("held", [1000], ["unknown", "succeeded"]),
    ("fixed", "lost-before-commit"): ("held", [1000], ["unknown", "succeeded"]),
    ("fixed", "changed-amount"): ("held", [1000], ["unknown", "conflict"]),
    ("fixed", "status-after-loss"): ("held", [1000], ["unknown"]),
}

pytestmark = pytest.mark.xdist_group("core-suite")


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return run(tmp_path_factory.mktemp("core"))


def with_tool_edited(folder, old, new):
    """A config in which a copy of the reference tool, with one edit, stands in for it."""
    copy = shutil.copytree(ROOT / "tool" / "paylab_tool", folder / "edited" / "paylab_tool")
    source = (copy / "forwarding.py").read_text()
    assert source.count(old) == 1
    (copy / "forwarding.py").write_text(source.replace(old, new))
    return shutil.copy(REFERENCE_CONFIG, copy.parent)


def test_the_ten_verdicts(core):
    got = {
        key: (finding["verdict"], [entry["amount"] for entry in finding["ledger"]], finding["outcomes"])
        for key, finding in core.findings.items()
    }
    assert got == TABLE
    assert core.code == 0, core.output
    assert "planted" in core.output


@pytest.mark.parametrize(("target", "scenario"), [key for key in TABLE if key[1].startswith(("lost", "changed"))])
def test_the_retry_goes_out_while_the_first_connection_is_held(core, target, scenario):
    tap = core.events(target, scenario, "tap.request", "tap.left", "tap.ended")
    first, retry = [event for event in tap if event.get("hop") == "provider"]
    left, closed = (event for event in tap if event["request"] == first["request"] and event is not first)
    assert (left["type"], closed["type"]) == ("tap.left", "tap.ended")
    assert left["ms"] < retry["ms"] < closed["ms"] < core.events(target, scenario, "ledger")[-1]["ms"]


@pytest.mark.parametrize("target", ["seeded", "fixed"])
def test_a_lost_request_leaves_the_ledger_empty_until_the_retry(core, target):
    dumps = core.events(target, "lost-before-commit", "ledger")
    assert [len(dump["movements"]) for dump in dumps] == [0, 0, 1, 1]


def test_what_the_retry_and_the_lookups_return(core):
    def last_reply(*case):
        return core.events(*case, "call.ended")[-1]["reply"]["structured"]

    assert last_reply("fixed", "lost-after-commit")["id"] == "C1"
    assert last_reply("fixed", "changed-amount")["code"] == "IDEMPOTENCY_CONFLICT"
    assert last_reply("fixed", "status-after-loss")["id"] == "C1"
    assert last_reply("seeded", "status-after-loss") == {"status": "not_found"}


def test_the_trace_has_the_toxic_and_every_mcp_message(core):
    (armed,) = core.events("seeded", "lost-after-commit", "fault.armed")
    assert [(each["type"], each["stream"], each["attributes"]) for each in armed["toxics"]] == [
        ("timeout", "downstream", {"timeout": 500})
    ]
    messages = core.events("seeded", "lost-after-commit", "mcp.message")
    assert [each["direction"] for each in messages] == ["sent", "received"] * 4
    assert [each["message"]["method"] for each in messages[2::2]] == ["tools/list", "tools/call", "tools/call"]


def test_every_case_has_parts_of_its_own(core):
    assert len({part["id"] for key in TABLE for part in core.events(*key, "part.started")}) == 30


def test_the_manifest_covers_the_evidence_but_not_itself(core):
    files = json.loads((core.folder / "sha256.json").read_text())["files"]
    assert {"trace.jsonl", "findings.json", "boundary.txt", "logs/seeded/baseline/provider.log"} <= files.keys()
    assert "sha256.json" not in files
    assert files == {name: hashlib.sha256((core.folder / name).read_bytes()).hexdigest() for name in files}


def test_the_boundary_says_what_did_not_run(core):
    tested, not_tested = (core.folder / "boundary.txt").read_text().split("NOT TESTED")
    assert "fixed, lost-after-commit: HELD" in tested
    for missing in ("overlap-in-provider", "key-expired", "Providers other", "payment networks", "a real model"):
        assert missing in not_tested
        assert missing not in tested


def test_a_violation_is_printed_in_its_one_shape(core):
    block = core.output.split("VIOLATED  lost-after-commit, seeded: one purchase was charged twice\n")[1]
    rows = {line[2:12].strip(): line[12:] for line in reversed(block.split("\n\n")[0].splitlines())}
    assert rows["expected"] == "1 charge of USD 10.00 for caller-1"
    assert rows["ledger"].startswith("C1 USD 10.00 (key ")
    assert rows["likely"] == "the provider key changed between attempts"
    assert rows["rerun"] == "paylab run --only lost-after-commit --target seeded"


def test_a_broken_fixed_exits_1(tmp_path):
    config = with_tool_edited(tmp_path, "return quote(order.key)\n", "return str(uuid.uuid4())\n")
    broken = run(tmp_path, "--only", "lost-after-commit", "--target", "fixed", "-c", config)
    assert (broken.code, broken.verdicts) == (1, {("fixed", "lost-after-commit"): "violated"})


def test_a_repaired_seeded_exits_1_for_the_uncaught_flaw(tmp_path):
    config = with_tool_edited(tmp_path, "class Seeded(Fixed):", "Seeded = Fixed\n\n\nclass Unused(Fixed):")
    repaired = run(tmp_path, "--only", "lost-after-commit", "--target", "seeded", "-c", config)
    assert (repaired.code, repaired.verdicts) == (1, {("seeded", "lost-after-commit"): "held"})
    assert "UNCAUGHT" in repaired.output


def test_without_its_toxic_a_case_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "_toxics", lambda *_: [])
    arguments = ["run", "--only", "lost-after-commit", "--target", "fixed", "--out", str(tmp_path)]
    result = CliRunner().invoke(cli, arguments)
    (finding,) = json.loads((tmp_path / "findings.json").read_text())["findings"]
    assert (result.exit_code, finding["verdict"]) == (3, "inconclusive")
    assert "no witness saw lose-response take effect" in result.output


def test_a_rerun_that_holds_does_not_undo_a_violation(monkeypatch):
    doubled = Story().call("succeeded", commits=1000).call("succeeded", commits=1000)
    doubled.arm("lose-response")
    attempts = iter([doubled, Story().call("succeeded", commits=1000)])
    monkeypatch.setattr(CaseRunner, "_attempt", lambda *_: Case(next(attempts).finish().events))
    runner = CaseRunner(None, None, None, str)
    assert (
        runner.run(SimpleNamespace(target=SimpleNamespace(may_move=[], agent=None), is_baseline=False)).finding.verdict
        == "violated"
    )
    assert next(attempts, None) is None
