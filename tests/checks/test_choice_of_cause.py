"""A cause that blames a circumstance is named only where the target's other cases set it apart."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.checks.causes import CAUSES
from paylab.checks.causes.choice import CIRCUMSTANCES, name_causes
from paylab.checks.findings import Exercise, Finding, Violation

RESTART = ["duplicates-in-memory", "no-duplicate-check"]


AGAIN, REFUND = {("event again", "pay")}, {("event", "pay"), ("event", "refund")}
EXERCISES = {"duplicate": AGAIN, "duplicate-after-restart": AGAIN, "life-cycle": AGAIN | REFUND, "tie": REFUND}


def case(scenario, *candidates, target="shop"):
    violations = [Violation(invariant="expected-state", message="", candidates=candidates)] if candidates else []
    verdict, exercises = "violated" if candidates else "held", EXERCISES.get(scenario, set())
    return Finding(target=target, scenario=scenario, verdict=verdict, violations=violations, exercises=exercises)


def cause_of(finding, *others):
    name_causes([finding, *others])
    return finding.violations[0].cause


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([case("duplicate")], "duplicates-in-memory"),
        ([case("duplicate", "no-duplicate-check")], "no-duplicate-check"),
        ([case("duplicate"), case("life-cycle", "no-duplicate-check")], "no-duplicate-check"),
        ([case("duplicate", target="another")], "no-duplicate-check"),
        ([], "no-duplicate-check"),
    ],
)
def test_a_restart_is_blamed_only_if_the_same_steps_hold_without_one(others, cause):
    assert cause_of(case("duplicate-after-restart", *RESTART), *others) == cause


def test_with_no_control_and_nothing_plainer_there_is_no_cause():
    tie = case("tie", "timestamp-tie", "refund-misread")
    assert (cause_of(tie), tie.violations[0].likely) == ("", "")
    assert cause_of(tie, case("duplicate")) == ""
    assert cause_of(tie, case("life-cycle")) == "timestamp-tie"


@given(st.permutations(range(4)))
def test_the_order_of_the_cases_does_not_matter(order):
    cases = [
        case("late-failure", "late-event-wins", "event-misread"),
        case("same-second-reversed", "timestamp-tie", "late-event-wins"),
        case("late-success"),
        case("duplicate-after-restart", *RESTART),
    ]
    name_causes([cases[index] for index in order])
    named = [each.cause for finding in cases for each in finding.violations]
    assert named == ["late-event-wins", "late-event-wins", "no-duplicate-check"]


def test_the_table_names_only_causes_and_exercises_that_exist():
    assert {cause for _, cause in CIRCUMSTANCES} | {each.plainer for each in CIRCUMSTANCES.values()} <= {"", *CAUSES}
    assert {each.control for each in CIRCUMSTANCES.values()} <= {"", *get_args(get_args(Exercise)[0])}
