"""What a run makes of one entry of the known findings."""

import pytest

from paylab.checks.findings import Finding, ForcedSchedule, Violation
from paylab.checks.known import mark_known, status_of
from paylab.trace.events import KnownEntry

HIGH, LOW = "expected-state: credits too high when paid", "expected-state: credits too low when paid"
TODAY = "2027-03-31"


def case(scenario, *kinds, verdict="held", **fields):
    violations = [Violation(invariant="expected-state", message="wrong", kinds=list(kinds))] if kinds else []
    return Finding(
        target="shop", scenario=scenario, verdict="violated" if kinds else verdict, violations=violations, **fields
    )


def entry(**fields):
    return KnownEntry(**{"cases": {"a": [HIGH], "b": [HIGH], "race": ["expected-state*"]}} | fields)


@pytest.mark.parametrize(
    ("finding", "is_known"),
    [
        (case("a", HIGH), True),
        (case("a", LOW), False),
        (case("a", HIGH, LOW), False),
        (case("c", HIGH), False),
        (case("race", LOW), True),
        (case("a", verdict="inconclusive"), False),
    ],
)
def test_a_violation_is_known_only_by_its_case_and_each_of_its_kinds(finding, is_known):
    mark_known(finding, [entry()])
    assert (finding.expectation == "known") == is_known


def test_a_forced_schedule_is_known_by_its_scenario_whatever_its_number():
    forced = ForcedSchedule(scenario="a", family="a", statement="commit", fault="held", request="", others="")
    mark_known(finding := case("a.7", HIGH, forced=forced), [entry()])
    assert finding.expectation == "known"


@pytest.mark.parametrize(
    ("listed", "findings", "state"),
    [
        (entry(), [case("a", HIGH), case("b")], "known"),
        (entry(until=TODAY), [case("a", HIGH)], "known"),
        (entry(until="2027-03-30"), [case("a", HIGH)], "expired"),
        (entry(), [case("a"), case("b"), case("race", tries=3)], "fixed"),
        (entry(), [case("a"), case("b", LOW), case("race", LOW, tries=3)], "fixed"),
        (entry(gone=["b", "race"]), [case("a")], "fixed"),
        (entry(), [case("a"), case("race", tries=3)], "not played"),
        (entry(), [case("a"), case("b", verdict="inconclusive"), case("race", tries=3)], "not played"),
        (entry(), [case("c")], "not played"),
        (entry(gone=["a", "b", "race"]), [case("c")], "obsolete"),
        (entry(gone=["b", "race"]), [case("a", verdict="skipped")], "obsolete"),
        (entry(gone=["a", "b"]), [case("race", tries=3)], "not seen"),
        (entry(gone=["a", "b"]), [case("race", HIGH, tries=3)], "known"),
    ],
)
def test_an_entry_is_fixed_only_when_every_sure_case_was_played_and_none_shows_it(listed, findings, state):
    assert status_of("shop", listed, findings, TODAY).state == state
