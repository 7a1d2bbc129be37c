"""From findings to an exit code."""

import pytest

from paylab.checks.summary import summarise
from paylab.trace import events as ev
from support.tool_traces import Story

PLANTED = ev.Expectation(flawed=True, caught_by={"any": "at-most-once"})


def held(**heading):
    return Story(**heading).call("succeeded", commits=1000).finish().events


def violated(**heading):
    return Story(**heading).call("succeeded", commits=1000).call("succeeded", commits=1000).finish().events


def inconclusive(**heading):
    return Story(**heading).call("unmatched", commits=1000).finish().events


def skipped():
    story = Story()
    story.add(ev.CaseSkipped(reason="no lookup"))
    return story.finish().events


def other(events):
    events[0].scenario = "other"
    return events


def summary_of(*cases, reference=None, last=None):
    target = ev.TargetDescribed(name="any", kind="mcp", reference=reference)
    return summarise([ev.RunStarted(), target, *cases, last or ev.RunFinished()])


@pytest.mark.parametrize(
    ("cases", "code"),
    [
        ([held()], 0),
        ([held(), other(skipped())], 0),
        ([violated()], 1),
        ([inconclusive()], 3),
        ([inconclusive(), other(violated())], 1),
        ([skipped()], 3),
        ([], 3),
        ([held(probe=True)], 3),
        ([violated(probe=True)], 1),
        ([held(), other(violated(trial=True))], 0),
    ],
)
def test_exit_codes(cases, code):
    assert summary_of(*cases).exit_code == code


def test_a_broken_lab_outranks_a_violation():
    assert summary_of(violated(), last=ev.RunFailed(reason="the proxy died")).exit_code == 2


@pytest.mark.parametrize(("case", "code"), [(violated(), 0), (held(), 1), (inconclusive(), 3), (skipped(), 1)])
def test_a_planted_flaw_must_be_caught(case, code):
    assert summary_of(case, reference=PLANTED).exit_code == code


def test_a_planted_flaw_must_be_caught_for_the_right_reason():
    lie = Story().call("failed", commits=1000).finish().events
    assert summary_of(lie, reference=PLANTED).exit_code == 1


def test_a_rerun_replaces_doubt_but_never_a_violation():
    assert [each.verdict for each in summary_of(inconclusive(), held(attempt=2)).findings] == ["held"]
    assert [(each.verdict, each.attempts) for each in summary_of(violated(), held(attempt=2)).findings] == [
        ("violated", 2)
    ]
