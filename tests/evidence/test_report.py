import json
import os
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from pypdf import PdfReader

from paylab.evidence.folder import PACK_NAMES, claim_folder
from paylab.evidence.pack import write_pack
from paylab.evidence.schemas import pack_schemas
from paylab.faults.table import FAULTS
from paylab.reports import review
from paylab.trace import events as ev
from support.packs import command, files_of, saved_events, write_trace
from support.runs import ROOT


def note_text(folder):
    (page,) = PdfReader(folder / "note.pdf").pages
    heights = []
    text = page.extract_text(visitor_text=lambda words, _, at, *__: heights.append(at[5]) if words.strip() else None)
    assert min(heights) > 25, "the text runs off the page"
    return text


def junit_counts(folder):
    root = ElementTree.parse(folder / "junit.xml").getroot()
    return {name: int(root.get(name)) for name in ("tests", "failures", "errors", "skipped")}


def test_packing_again_gives_the_same_bytes(drawn, pack):
    for path in pack.rglob("*"):
        os.utime(path, (1e9, 1e9))
    (pack / "trace.jsonl").chmod(0o600)
    for name in ("review.html", "note.pdf", "sha256.json", "pack.zip"):
        (pack / name).unlink()
    assert command("report", pack).exit_code == 0
    assert files_of(pack) == files_of(drawn)


def test_every_name_that_is_written_is_known(drawn):
    assert {path.name for path in drawn.iterdir()} - set(PACK_NAMES) == {"README.md", "notes"}


def test_the_note_has_its_parts_and_the_real_digests(drawn):
    text, hashes = note_text(drawn), json.loads((drawn / "sha256.json").read_text())["files"]
    for words in (
        "Claim",
        "Method",
        "Findings",
        "Boundary",
        "charged twice",
        hashes["trace.jsonl"],
        hashes["findings.json"],
    ):
        assert words in text


def test_planted_flaws_are_green_in_ci_and_a_users_are_red(drawn, tmp_path):
    findings = json.loads((drawn / "findings.json").read_text())["findings"]
    violated = sum(finding["verdict"] == "violated" for finding in findings)
    assert junit_counts(drawn) == {"tests": len(findings), "failures": 0, "errors": 0, "skipped": 0}
    events = [event | {"reference": None} if "reference" in event else event for event in saved_events()]
    assert command("report", write_trace(tmp_path, events)).exit_code == 1
    assert junit_counts(tmp_path)["failures"] == violated > 0
    assert command("verify", tmp_path).exit_code == 0


def test_the_summary_is_added_to_the_step_summary(pack, tmp_path):
    page = tmp_path / "step.md"
    page.write_text("an earlier step\n")
    command("report", pack, env={"GITHUB_STEP_SUMMARY": str(page)})
    assert page.read_text() == f"an earlier step\n{(pack / 'summary.md').read_text()}\n"
    assert "| lost-after-commit | ✕ 2 charges, VIOLATED as planted | ✓ 1 charge, HELD |" in page.read_text()
    result = command("report", pack, env={"GITHUB_STEP_SUMMARY": str(tmp_path)})
    assert (result.exit_code, "could not be added" in result.output) == (0, True)


@pytest.mark.parametrize("share", [0, 0.0001, 0.3, 0.62, 0.9999])
def test_the_trace_of_a_killed_run_is_marked_incomplete_everywhere(drawn, tmp_path, share):
    whole = (drawn / "trace.jsonl").read_bytes()
    (tmp_path / "trace.jsonl").write_bytes(whole[: int(len(whole) * share)])
    assert "paylab report" in command("verify", tmp_path).output
    assert command("report", tmp_path).exit_code == 3
    verified = command("verify", tmp_path)
    assert verified.exit_code == 0
    texts = [(tmp_path / name).read_text() for name in ("README.txt", "boundary.txt", "review.html", "summary.md")]
    assert all("incomplete" in text.lower() for text in (*texts, note_text(tmp_path), verified.output))
    assert json.loads((tmp_path / "findings.json").read_text())["complete"] is False
    assert junit_counts(tmp_path)["errors"] >= 1


def test_a_pack_made_in_haste_verifies_and_can_be_finished(tmp_path):
    write_trace(tmp_path, [*saved_events()[:-1], ev.RunFailed(reason="The run was interrupted.").model_dump()])
    write_pack(tmp_path, in_haste=True)
    assert not (tmp_path / "review.html").exists()
    result = command("verify", tmp_path)
    assert (result.exit_code, "Incomplete" in result.output) == (0, True)
    command("report", tmp_path)
    assert command("verify", tmp_path / "pack.zip").exit_code == 0
    assert not (tmp_path / "runs").exists()


def test_report_loses_no_file_of_somebody_elses(tmp_path):
    folder = write_trace(tmp_path / "pack", saved_events())
    (folder / "README.txt").write_text("mine")
    (tmp_path / "elsewhere").write_text("also mine")
    (folder / "review.html").symlink_to(tmp_path / "elsewhere")
    assert "No manifest listed README.txt, review.html" in command("report", folder).output
    assert [path.read_text() for path in folder.glob("runs/*/README.txt")] == ["mine"]
    assert (tmp_path / "elsewhere").read_text() == "also mine"
    assert command("verify", folder).exit_code == 0


def test_report_says_when_the_trace_is_not_the_listed_one(pack):
    write_trace(pack, saved_events()[:-1])
    assert "not the one that the earlier manifest listed" in command("report", pack).output


def test_a_damaged_trace_is_named_and_costs_nothing(pack):
    with (pack / "trace.jsonl").open("a") as trace:
        trace.write("oops\n")
    before, result = files_of(pack), command("report", pack)
    assert result.exit_code == 2
    assert f"line {len(saved_events()) + 1} is not an event" in result.output
    assert files_of(pack) == before


def test_a_run_takes_no_name_from_somebody_elses_files(tmp_path):
    for name in ("summary.md", "trace.jsonl"):
        (tmp_path / name).write_text("mine")
        before, result = files_of(tmp_path), command("run", "--only", "baseline", "--out", tmp_path)
        assert (result.exit_code, "is not from a paylab run" in result.output) == (2, True), result.output
        assert files_of(tmp_path) == before


def test_report_keeps_out_of_a_running_runs_folder(tmp_path):
    with claim_folder(tmp_path):
        result = command("report", write_trace(tmp_path, saved_events()))
    assert (result.exit_code, "still writing" in result.output) == (2, True)


def crowded_run(count, command_name):
    """Long names and long texts everywhere. One case in ten is in doubt, and the rest of them are skipped."""
    long, targets = "Wide words 注文 " * 60, [f"{'W' * 90}{number}" for number in range(40)]
    yield ev.RunStarted(command=command_name, runtime="process")
    yield from (ev.TargetDescribed(name=name, kind="mcp", warnings=[long], assumptions=[long]) for name in targets)
    faults = list(FAULTS)
    for number in range(count):
        own, kind = {"case": str(number)}, ("tool", "app")[number % 2]
        yield ev.CaseStarted(target=targets[number % 39], scenario=f"{'W' * 90}{number}", kind=kind, **own)
        yield ev.FaultArmed(fault="f1", kind=faults[number % len(faults)], **own)
        yield ev.CaseSkipped(reason=long[:50], **own) if number % 10 else ev.CaseDoubted(reason=long, **own)
        yield ev.CaseFinished(**own)
    yield ev.RunFinished(coverage=[long])


def test_a_thousand_cases_make_one_page_and_a_short_summary(tmp_path):
    events = saved_events()[:-1] + [event.model_dump() for event in crowded_run(1000, "run")][1:]
    write_pack(write_trace(tmp_path, events))
    assert "Digests" in note_text(tmp_path)
    assert (tmp_path / "summary.md").stat().st_size < 200_000


def test_an_exploration_draws_all_that_did_not_hold_and_a_sample_of_the_rest(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MOST_DRAWN_HELD_SCHEDULES", 2)
    started, *rest = saved_events()
    counts = write_pack(write_trace(tmp_path, [started | {"command": "explore"}, *rest])).counts
    page = (tmp_path / "review.html").read_text()
    assert page.count('<article class="case"') == counts["violated"] + 2
    assert f"{counts['held'] - 2} cases here have no diagram" in page


@pytest.mark.parametrize("trial_first", [True, False])
def test_a_schedule_that_was_played_twice_is_drawn_once(tmp_path, trial_first):
    events = saved_events()
    play = [event for event in events if event["case"] == "seeded/lost-after-commit"]
    trial = [play[0] | {"trial": True}, *play[1:]]
    write_pack(write_trace(tmp_path, [events[0], *(trial + play if trial_first else play + trial), events[-1]]))
    page = (tmp_path / "review.html").read_text()
    assert (page.count("C2: charge USD 10.00</text>"), page.count("money moved twice</text>")) == (1, 1)


def test_the_published_schemas_are_current():
    for name, schema in pack_schemas().items():
        assert json.loads((ROOT / "schemas" / name).read_text()) == schema, "run scripts/schemas.py"
        Draft202012Validator.check_schema(schema)


def test_a_pack_fits_the_schemas_and_a_wrong_line_does_not(drawn):
    trace, findings, manifest = (Draft202012Validator(schema) for schema in pack_schemas().values())
    for event in {event["type"]: event for event in saved_events()}.values():
        trace.validate(event)
    findings.validate(json.loads((drawn / "findings.json").read_text()))
    manifest.validate(json.loads((drawn / "sha256.json").read_text()))
    assert not trace.is_valid(
        {"type": "provider.moved", "id": "C1", "kind": "charge", "amount": 1.5, "currency": "usd"}
    )
    assert not trace.is_valid({"type": "made.up"})
    assert not findings.is_valid({"findings": [{"target": "a", "scenario": "b", "verdict": "fine"}]})
    assert not manifest.is_valid({"files": {"trace.jsonl": "abc"}})
