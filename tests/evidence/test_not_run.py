"""What a pack says of the scenarios that it has no case of. No case is played here."""

import json
import shlex

import pytest
import yaml
from pypdf import PdfReader

from paylab.checks.summary import summarise
from paylab.config.file import REFERENCE_CONFIG
from paylab.evidence.pack import write_pack
from paylab.reports import not_run
from paylab.runner import run as running
from paylab.trace import events as ev
from support.packs import command, saved_events, write_trace


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """Takes a command line as far as its choice of cases."""
    target = yaml.safe_load(REFERENCE_CONFIG.read_text())["targets"]["hardened"]
    target = {key: value for key, value in target.items() if key != "reference"}
    (tmp_path / "my shop.yaml").write_text(json.dumps({"targets": {"mine": target}}))
    (tmp_path / "own.yaml").write_text("steps: [call]")
    monkeypatch.chdir(tmp_path)
    seen = []
    monkeypatch.setattr(running, "_run", lambda _, selection, options: seen.append((selection, options)) or 0)

    def chosen(line):
        result = command(*shlex.split(line)[1:])
        assert result.exit_code == 0, result.output
        return seen[-1]

    return chosen


@pytest.mark.parametrize(
    ("options", "kinds", "reason"),
    [
        ("--only lost-after-commit", ["options", "opt-in"], "`--only` left them out"),
        ("--scenario own.yaml --suite core", ["options", "opt-in"], "`--suite` and `--scenario` left them out"),
        ("--shard 1/2", ["shard", "opt-in"], "they are in other shards"),
    ],
)
def test_each_group_has_a_command_that_chooses_all_of_it(chosen, options, kinds, reason):
    selection, used = chosen(f"paylab run -c 'my shop.yaml' {options}")
    described = selection.describe(selection.targets[0], used.command)
    started = ev.RunStarted(selection={name: getattr(selection.filters, name) for name in ("only", "suites", "given")})
    groups = [each for each in not_run.groups(summarise([started, described])) if each.kind != "lacks"]
    assert ([each.kind for each in groups], groups[1].reason) == (["unreached", *kinds], reason)
    listed = [name for group in groups for name in group.scenarios]
    assert len(listed) == len(set(listed))
    assert set(listed) > set(described.not_run)
    for group in groups:
        assert set(group.scenarios) <= {plan.name for plan in chosen(group.command)[0].plans}


@pytest.mark.parametrize("own", ["--scenario own.yaml", "--inline '{steps: [call]}'"])
def test_a_rerun_chooses_its_case_beside_scenarios_of_the_command_line(chosen, own):
    selection, used = chosen(f"paylab run -c 'my shop.yaml' --suite core {own}")
    for plan in (selection.plans[0], selection.plans[2], selection.plans[-1]):
        again, _ = chosen(used.rerun_command(plan, selection.filters.given))
        assert [each.name for each in again.plans] == [plan.name]


@pytest.mark.parametrize(("text", "cause"), [("", "empty"), ("{steps: [cal]}", "Did you mean `call`?"), ("{a", "line")])
def test_a_bad_inline_scenario_is_named_by_its_flag(text, cause):
    result = command("run", "--inline", text)
    assert (result.exit_code, "--inline" in result.output, cause in result.output) == (2, True, True), result.output


def test_cases_behind_a_baseline_that_did_not_hold_are_counted(tmp_path):
    planned = ["baseline", "baseline.refund", "lost", "lost.refund"]
    events = [ev.RunStarted(), ev.TargetDescribed(name="mine", kind="mcp", planned=planned, rerun="paylab run -c a")]
    for name in ("baseline", "baseline.refund", "lost.refund"):
        ending = ev.CaseDoubted if name == "baseline" else ev.CaseSkipped
        events += [ev.CaseStarted(target="mine", scenario=name, case=name), ending(reason="no", case=name)]
        events.append(ev.CaseFinished(case=name))
    write_pack(write_trace(tmp_path, [each.model_dump() for each in (*events, ev.RunFinished())]))
    for name in ("boundary.txt", "review.html"):
        text = " ".join((tmp_path / name).read_text().split())
        assert "1 more was not run (behind a baseline that did not hold)." in text
        assert "since they build on baseline, which did not hold" in text
        assert "paylab run -c a" in text


def test_every_report_says_what_a_search_did_not_play(tmp_path):
    started, *rest, end = saved_events()
    line = "fixed: stopped early. It covered 142 of 616 with 1 fault. Not played: 474 schedules."
    write_trace(tmp_path, [started | {"command": "explore"}, *rest, end | {"coverage": [line]}])
    assert command("report", tmp_path).exit_code == 0
    note = PdfReader(tmp_path / "note.pdf").pages[0].extract_text()
    assert "142 of 616" in note.partition("Not tested:")[2]
    assert "142 of 616" in (tmp_path / "boundary.txt").read_text().partition("NOT TESTED")[2]
    headline, _, _, _, caution, *_ = (tmp_path / "summary.md").read_text().splitlines()
    assert ("but the search stopped early" in headline, "142 of 616" in caution) == (True, True)
