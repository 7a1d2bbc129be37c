"""How violations are grouped into distinct problems."""

import pytest

from paylab.checks.causes import CAUSES
from paylab.checks.findings import Finding, Violation
from paylab.checks.problems import problems_of


def violated(cause, target="shop"):
    likely, fix = CAUSES[cause]
    violation = Violation(invariant="expected-state", message="", cause=cause, likely=likely, fix=fix)
    return Finding(target=target, scenario=cause, verdict="violated", violations=[violation])


@pytest.mark.parametrize(
    ("causes", "count"),
    [
        (["late-event-wins", "old-event-wins", "timestamp-tie"], 1),
        (["no-duplicate-check", "check-then-act", "duplicates-in-memory"], 1),
        (["no-duplicate-check", "timestamp-unchecked", "late-event-wins"], 3),
    ],
)
def test_causes_with_one_fix_are_one_problem(causes, count):
    problems = problems_of(map(violated, causes))
    assert len(problems) == count
    assert sorted(finding.scenario for each in problems for finding, _ in each.cases) == sorted(causes)


def test_two_targets_share_no_problem():
    problems = problems_of([violated("late-event-wins", "one"), violated("late-event-wins", "two")])
    assert [each.target for each in problems] == ["one", "two"]
