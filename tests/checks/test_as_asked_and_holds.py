"""Where the money went and what was left on the card, on pairs of small traces that differ in one fact."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.checks.judge import judge
from paylab.checks.rules import Rules
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from support.tool_traces import Story, broken

PLACES = st.fixed_dictionaries({"payment": st.sampled_from(["p1", "p2"]), "account": st.sampled_from(["a1", "a2"])})


def with_payments(story, *payments):
    story.finish().events[-2].payments = [
        ev.Payment(status="any", amount=1000, currency="usd", **each) for each in payments
    ]
    return judge(Case(story.events))


@given(asked=PLACES, made=PLACES)
def test_a_refund_holds_only_on_the_asked_payment_and_account(asked, made):
    story = Story().call("succeeded", commits={"kind": "refund", **made}, operation="refund", **asked)
    assert ("at-most-once" in broken(story.judged())) == (asked != made)


@given(made=PLACES)
def test_what_a_call_does_not_name_is_not_compared(made):
    assert Story().call("succeeded", commits=made).judged().verdict == "held"


@pytest.mark.parametrize(("used", "verdict"), [("visa", "held"), ("amex", "violated")])
def test_a_charge_is_made_with_the_card_that_was_named(used, verdict):
    story = Story().call("succeeded", commits={"payment": "p1"}, payment_method="visa")
    assert with_payments(story, {"id": "p1", "paid": 1000, "payment_method": used}).verdict == verdict


@pytest.mark.parametrize(("card", "verdict"), [("amex", "held"), ("visa", "violated")])
def test_only_a_retry_with_another_card_may_be_turned_down(card, verdict):
    story = Story().call("unknown", commits=1000, lost="response", payment_method="visa")
    assert story.answer_alone("failed", payment_method=card).judged().verdict == verdict


def lost_hold_and_retry(intent="caller-1", **heading):
    story = Story(**heading).call("unknown", lost="response")
    return story.call("succeeded", commits={"payment": "p2"}, intent=intent)


HOLD, OWN = {"id": "p1", "request": "r1", "held": 1000}, {"id": "p2", "request": "r2", "paid": 1000}


def test_a_hold_beside_the_payment_is_a_violation_until_it_is_cancelled():
    assert broken(with_payments(lost_hold_and_retry(), HOLD, OWN)) == {"no-stray-hold"}
    assert with_payments(lost_hold_and_retry(), HOLD | {"held": 0}, OWN).verdict == "held"


def test_a_hold_that_no_retry_followed_is_only_noted():
    finding = with_payments(lost_hold_and_retry(intent="caller-2"), HOLD, OWN)
    assert (finding.verdict, "a hold of USD 10.00" in finding.notes[0].message) == ("held", True)


@pytest.mark.parametrize(("usual", "verdict"), [(1, "held"), (0, "violated")])
def test_a_deposit_by_policy_may_be_held_as_often_as_in_the_control(usual, verdict):
    story = lost_hold_and_retry(may_move=["charge"], usual_moves={"charge": 0, "hold": usual})
    assert with_payments(story, HOLD, OWN).verdict == verdict


@pytest.mark.parametrize("says", ["unknown", "pending"])
def test_a_baseline_that_does_not_confirm_its_payment_held_only_under_earlier_rules(says):
    case = Case(Story(baseline=True).call(says, commits=1000).finish().events)
    assert (judge(case).verdict, judge(case, Rules(2)).verdict) == ("inconclusive", "held")


def test_a_queue_may_answer_its_baseline_with_pending():
    story = Story(baseline=True).call("pending", commits=1000)
    story.add(ev.TargetSettled())
    assert story.judged().verdict == "held"


@pytest.mark.parametrize(("fails", "verdict"), [(True, "held"), (False, "inconclusive")])
def test_an_unforeseen_error_needs_no_rule_only_while_the_lab_fails_writes(fails, verdict):
    story = Story()
    if fails:
        story.add(oe.WritesFailing(tables=["intents"]))
    story.answer_alone("unmatched", is_error=True)
    if fails:
        story.add(oe.WritesRestored())
    assert story.call("succeeded", commits=1000).judged().verdict == verdict


def test_a_repeated_baseline_is_excused_all_but_money_that_moved():
    remembered = Story(baseline=True, repeated=True).answer_alone("succeeded").judged()
    assert (remembered.verdict, remembered.doubts[0].code) == ("inconclusive", "leak")
    assert Story(baseline=True, repeated=True).call("succeeded", commits=2000).judged().verdict == "violated"
