"""Each check, on pairs of small traces that differ in one fact."""

import pytest

from paylab.checks.judge import judge
from paylab.trace import events as ev
from paylab.trace.case import Case
from support.tool_traces import Story, broken


def lost_confirmation(says="unknown", **heading):
    return Story(**heading).call(says, commits=1000, lost="response")


def test_an_empty_trace_is_inconclusive():
    assert judge(Case([])).verdict == "inconclusive"
    assert Story().judged().verdict == "inconclusive"


def test_a_replay_holds_and_a_second_commit_does_not():
    assert lost_confirmation().call("succeeded").judged().verdict == "held"
    finding = lost_confirmation().call("succeeded", commits=1000, key="other").judged()
    assert broken(finding) == {"at-most-once"}
    assert finding.violations[0].cause == "key-changed"


def test_a_violation_points_at_both_commits():
    story = lost_confirmation().call("succeeded", commits=1000)
    lines = story.judged().violations[0].lines
    assert [story.events[line - 1].id for line in lines] == ["C1", "C2"]


def test_keys_and_request_counts_decide_nothing():
    assert lost_confirmation().call("succeeded", key="other").call("succeeded", key=None).judged().verdict == "held"


def test_what_the_lab_seeded_is_no_movement():
    story = Story()
    story.move(None, seeded=True)
    finding = story.call("succeeded", commits=1000).judged()
    assert (finding.verdict, len(finding.ledger)) == ("held", 1)


def test_money_that_nobody_asked_for():
    story = Story().call("succeeded", commits=1000)
    story.arrive(story.request(), {"kind": "refund"})
    assert [each.cause for each in story.judged().violations] == ["unasked"]


@pytest.mark.parametrize(
    ("asked", "moved", "verdict"),
    [
        (1000, {"amount": 1000}, "held"),
        (1000, {"amount": 100_000}, "violated"),
        (1000, {"currency": "eur"}, "violated"),
        (True, {"amount": 1}, "violated"),
        (-1000, {"amount": 1000}, "violated"),
        (1000.5, {"amount": 1000}, "violated"),
        (None, {"amount": 4999}, "held"),
    ],
)
def test_exactly_the_money_asked_for(asked, moved, verdict):
    assert Story().call("succeeded", commits=moved, amount=asked).judged().verdict == verdict


@pytest.mark.parametrize(
    ("says", "lost", "verdict"),
    [
        ("unknown", "response", "held"),
        ("pending", "response", "held"),
        ("failed", "response", "violated"),
        ("conflict", "response", "violated"),
        ("failed", "request", "held"),
        ("unknown", "request", "held"),
        ("succeeded", "request", "violated"),
    ],
)
def test_a_report_against_the_ledger(says, lost, verdict):
    assert Story().call(says, commits=1000, lost=lost).judged().verdict == verdict


@pytest.mark.parametrize(("says", "verdict"), [("unknown", "held"), ("failed", "violated"), ("succeeded", "violated")])
def test_a_commit_that_lands_after_the_reply(says, verdict):
    story = Story()
    fault = story.arm("late-commit")
    call, request = story.send(), story.request(fault)
    story.end(request, "closed")
    story.reply(call, says)
    story.add(ev.FaultReleased(fault=fault))
    story.arrive(request, 1000)
    assert story.judged().verdict == verdict


def test_failed_stays_true_when_the_callers_own_retry_pays():
    story = Story().call("failed", lost="request").call("succeeded", commits=1000, must_complete=True)
    assert story.judged().verdict == "held"


@pytest.mark.parametrize(("says", "expected"), [("pending", set()), ("failed", {"reconciles"})])
def test_paying_in_the_background_after_the_reply(says, expected):
    story = Story().answer_alone(says)
    story.arrive(story.request(), 1000)
    assert broken(story.judged()) == expected


@pytest.mark.parametrize(
    ("says", "paid", "verdict"),
    [
        ("found", True, "held"),
        ("found", False, "violated"),
        ("not_found", True, "violated"),
        ("not_found", False, "held"),
        ("unknown", True, "held"),
        ("pending", False, "held"),
    ],
)
def test_a_lookup_against_the_ledger(says, paid, verdict):
    story = Story().call("unknown", commits=1000, lost="response" if paid else "request")
    assert story.answer_alone(says, operation="lookup").judged().verdict == verdict


@pytest.mark.parametrize(
    ("says", "commits", "violated"),
    [("conflict", None, False), ("failed", None, False), ("succeeded", None, True), ("unknown", 1500, True)],
)
def test_a_key_binds_its_amount(says, commits, violated):
    finding = lost_confirmation().call(says, commits=commits, amount=1500).judged()
    assert ("key-binds-amount" in broken(finding)) == violated
    assert finding.verdict == ("violated" if violated else "held")


def test_an_unpaid_key_may_take_another_amount():
    assert (
        Story().call("failed", lost="request").call("succeeded", commits=1500, amount=1500).judged().verdict == "held"
    )


@pytest.mark.parametrize(("commits", "expected"), [(1000, set()), (None, {"completes", "truthful-report"})])
def test_two_intents_make_two_movements(commits, expected):
    story = Story().call("succeeded", commits=1000, must_complete=True)
    assert broken(story.call("succeeded", commits=commits, intent="caller-2", must_complete=True).judged()) == expected


@pytest.mark.parametrize(
    ("first_answer", "says", "verdict"),
    [
        ({"result": "error", "status": 500}, "unknown", "inconclusive"),
        ({"result": "error", "status": 500}, "failed", "violated"),
        ({"result": "error", "status": 500, "stored": True}, "unknown", "held"),
        ({"result": "refused", "status": 402}, "failed", "held"),
    ],
)
def test_an_intent_that_stays_unpaid(first_answer, says, verdict):
    story = Story().call("unknown", answer=first_answer).answer_alone(says, must_complete=True)
    assert story.judged().verdict == verdict


@pytest.mark.parametrize(("within_s", "verdict"), [(60, "inconclusive"), (0.001, "violated")])
def test_doubt_that_outlasts_recovers_within(within_s, verdict):
    story = Story(recovers_within=within_s).call("unknown", lost="request")
    story.answer_alone("pending", must_complete=True).answer_alone("pending", must_complete=True)
    assert story.judged().verdict == verdict


def test_completes_is_checked_only_where_a_scenario_retries():
    assert Story().call("unknown", lost="request").judged().verdict == "held"


@pytest.mark.parametrize(("may_refuse", "verdict"), [(True, "held"), (False, "inconclusive")])
def test_an_error_that_matches_no_rule(may_refuse, verdict):
    assert Story().answer_alone("unmatched", is_error=True, may_refuse=may_refuse).judged().verdict == verdict


def test_a_proven_violation_stands_beside_doubt():
    story = lost_confirmation().call("unmatched", commits=1000)
    story.add(ev.CaseDoubted(reason="it hung"))
    finding = story.judged()
    assert (finding.verdict, len(finding.doubts)) == ("violated", 2)


@pytest.mark.parametrize(("again", "verdict"), [(None, "inconclusive"), (1000, "violated")])
def test_after_a_gap_in_the_lab_only_excess_counts(again, verdict):
    story = Story().call("failed", commits=1000, answer={"result": "unmodelled", "status": 400, "detail": "payouts"})
    finding = story.call("failed", commits=again).judged()
    assert finding.verdict == verdict
    assert broken(finding) <= {"at-most-once"}


def test_a_timeout_with_no_fault_is_the_labs():
    story = Story()
    call, request = story.send(), story.request()
    story.add(ev.TapLeft(request=request))
    story.reply(call, "failed")
    story.arrive(request, 1000)
    assert [doubt.code for doubt in story.judged().doubts] == ["timeout"]


@pytest.mark.parametrize(("second_amount", "verdict"), [(1000, "inconclusive"), (1500, "held")])
def test_a_movement_with_two_open_calls(second_amount, verdict):
    story = Story()
    first, second = story.send(), story.send("caller-2", second_amount)
    story.arrive(story.request(), 1000)
    story.reply(first, "succeeded")
    story.reply(second, "failed")
    assert story.judged().verdict == verdict


@pytest.mark.parametrize(("commits", "verdict"), [(1000, "held"), (None, "inconclusive")])
def test_a_baseline_that_moves_nothing_blames_the_config(commits, verdict):
    assert Story(baseline=True).call("succeeded", commits=commits).judged().verdict == verdict


def test_reconciliation_runs_both_ways():
    story = Story().call("succeeded", commits=1000).call("failed", commits=1000, intent="b")
    story.call("unknown", commits=1000, intent="c").arrive(story.request(), {"kind": "refund"})
    states = {row.intent: row.state for row in story.judged().reconciliation}
    assert states == {"caller-1": "agreed", "b": "contradicted", "c": "unconfirmed", None: "excess"}
