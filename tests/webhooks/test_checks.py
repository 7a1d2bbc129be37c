"""The checks for apps, on pairs of small traces that differ in one fact."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.checks.judge import judge
from paylab.checks.rules import CURRENT_VERSION, Rules
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as app
from paylab.trace.case import Case
from paylab.trace.timeline import same

_numbers = itertools.count(1)


def opened():
    return [app.OrderOpened(order="order-1", stored_as="order-1", payment="pi_1", amount=1000, currency="usd")]


def caused(event="evt_1"):
    return [app.WebhookCaused(event=event, event_type="charge.succeeded", order="order-1", change="pay-1")]


def delivered(status=200, event="evt_1", **fields):
    number = next(_numbers)
    sent = app.DeliverySent(delivery=number, event=event, event_type="charge.succeeded", order="order-1", **fields)
    return [sent, app.DeliveryEnded(delivery=number, status=status)]


def refused(times, **fields):
    return [event for _ in range(times) for event in delivered(500, **fields)]


def read(credits, paid=1000, **fields):
    ledger = app.Balance(amount=1000, currency="usd", paid=paid)
    usual = {"state": {"credits": credits}, "ledger": ledger, "expected": {"credits": paid}}
    return [app.StateRead(step=next(_numbers), order="order-1", **usual | fields)]


def gap():
    return [ev.ProviderAnswered(request="r1", status=404, result="unmodelled", detail="GET /v1/invoices")]


def finding(*parts, baseline=False, finished=True, rules=CURRENT_VERSION, **heading):
    started = ev.CaseStarted(target="app", scenario="any", kind="app", baseline=baseline, **heading)
    events = [started, ev.LedgerDumped(when="start"), *itertools.chain(*parts)]
    moved = [ev.Movement.model_validate(each.model_dump()) for each in events if isinstance(each, ev.ProviderMoved)]
    events += [ev.LedgerDumped(when="final", movements=moved), ev.CaseFinished()] if finished else []
    return judge(Case(event.model_copy(update={"ms": n, "line": n}) for n, event in enumerate(events, 1)), Rules(rules))


def verdict(*parts, **options):
    return finding(opened(), *parts, **options).verdict


def test_an_empty_or_unfinished_trace_is_no_pass():
    assert finding().verdict == "inconclusive"
    assert verdict(caused(), delivered(), read(1000), finished=False) == "inconclusive"
    assert verdict(caused(), delivered(), read(1000), delivered()) == "inconclusive"


def test_storage_decides_and_the_status_does_not():
    assert verdict(caused(), delivered(), read(1000)) == "held"
    assert verdict(caused(), delivered(), read(2000)) == "violated"
    assert verdict(caused(), delivered(), read(0)) == "violated"
    assert verdict(caused(), refused(5), read(1000)) == "held"
    assert verdict(caused(), delivered(), read(0, state={}, several={"credits": [1000, 1000]})) == "violated"


def test_a_later_step_that_does_not_apply_hides_no_violation():
    skipped = [ev.CaseSkipped(reason="nothing is left to refund")]
    assert verdict(caused(), delivered(), read(1000), skipped) == "skipped"
    assert verdict(caused(), delivered(), read(2000), skipped) == "violated"


def test_state_is_not_judged_while_an_event_is_owed_or_the_app_is_busy():
    assert verdict(caused(), read(0), delivered(), read(1000)) == "held"
    assert verdict(caused(), delivered(), read(0), read(1000)) == "violated"
    assert verdict(caused(), delivered(), read(0, settled=False), read(1000)) == "held"
    assert verdict(caused(), delivered(), read(1000, settled=False)) == "inconclusive"


def test_five_refusals_count_as_delivered_only_with_no_fault():
    assert verdict(caused(), refused(5), read(0)) == "violated"
    assert verdict(caused(), refused(4), read(0)) == "inconclusive"
    assert verdict(caused(), refused(4), refused(1, faulted=True), read(0)) == "inconclusive"


def test_storing_nothing_is_a_doubt_in_the_baseline_and_a_violation_after_it():
    assert verdict(read(0, paid=0), caused(), refused(5), read(0), baseline=True) == "inconclusive"
    assert verdict(read(0, paid=0), caused(), delivered(), read(0), baseline=True) == "inconclusive"
    assert verdict(read(0, paid=0), caused(), delivered(), read(0)) == "violated"


def test_a_forgery_must_change_nothing_and_the_real_event_must_work():
    forged, genuine = delivered(signing="wrong-secret"), [*caused(), *delivered()]
    assert verdict(read(0, paid=0), forged, read(0, paid=0), genuine, read(1000)) == "held"
    accepted = finding(opened(), read(0, paid=0), forged, read(1000, paid=0), genuine, read(1000))
    assert [violation.invariant for violation in accepted.violations] == ["forgery-ignored"]
    assert verdict(read(0, paid=0), forged, read(0, paid=0)) == "inconclusive"
    assert verdict(read(0, paid=0), forged, read(0, paid=0), genuine, read(0)) == "violated"


def test_after_a_gap_in_the_lab_only_an_excess_is_a_violation():
    assert verdict(caused(), gap(), delivered(), read(0)) == "inconclusive"
    assert verdict(caused(), gap(), delivered(), read(2000)) == "violated"


def test_deliveries_that_the_tap_never_saw_overlap_are_no_try():
    def tapped(*order):
        asked = [ev.TapRequest(request=name, hop="app", method="POST", path="/") for name in "ab"]
        seen = [
            ev.TapAnswered(request=n.lower(), status=200) if n.isupper() else ev.TapPassed(request=n) for n in order
        ]
        return [*asked, *seen]

    together = [*caused(), *delivered(together=True), *delivered(together=True)]
    assert finding(opened(), together, tapped(*"abAB"), read(1000)).tries == 1
    assert verdict(together, tapped(*"aAbB"), read(1000)) == "inconclusive"


@pytest.mark.parametrize(
    ("expected", "stored", "equal"),
    [
        (1000, "1000", True),
        (True, 1, True),
        ("10.00", 10, True),
        (0, None, False),
        (None, "", False),
        (1000, 1000.5, False),
        ("paid", "PAID", False),
        (2**53, 2**53 + 1, False),
    ],
)
def test_values_are_equal_across_column_types_and_no_further(expected, stored, equal):
    assert same(expected, stored) is equal


@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans()), max_size=12), st.booleans())
def test_the_verdict_agrees_with_a_model_of_an_app(attempts, checks_duplicates):
    """Each of two events is worth 500. The app applies one exactly when it answers 200."""
    parts, applied, refusals, wrong, judged = [caused("a"), caused("b")], [], [], False, False
    for event, accepts in attempts:
        (applied if accepts else refusals).append(event)
        credits = 500 * len(set(applied) if checks_duplicates else applied)
        parts += [delivered(200 if accepts else 500, event), read(credits)]
        judged = all(each in applied or refusals.count(each) >= 5 for each in "ab")
        wrong |= judged and credits != 1000
    assert verdict(*parts) == ("violated" if wrong else "held" if judged else "inconclusive")


def moved(payment, kind="charge", amount=1000):
    """By the target, in a request that the tap sees now."""
    request = ev.TapRequest(request=f"r{next(_numbers)}", method="POST", path="/any")
    fields = {"kind": kind, "amount": amount, "currency": "usd", "payment": payment, "request": request.request}
    return [request, ev.ProviderMoved(id=f"M{next(_numbers)}", **fields)]


def moving(*movements, **fields):
    """A delivery whose handler makes them."""
    sent, ended = delivered(**fields)
    return [sent, *itertools.chain(*movements), ended]


def causes(*parts, **options):
    return [(each.invariant, each.cause) for each in finding(*parts, **options).violations]


def test_an_app_may_charge_its_orders_own_payment_and_no_other():
    assert verdict(caused(), moving(moved("pi_1")), read(1000)) == "held"
    assert causes(opened(), caused(), moving(moved("pi_2")), read(1000)) == [("at-most-once", "event-moves-money")]
    assert verdict(caused(), moving(moved("pi_1", "refund")), read(1000)) == "violated"


@pytest.mark.parametrize(("payments", "expected"), [(["pi_1"], "skipped"), (["pi_1", "pi_2"], "violated")])
def test_a_checkout_that_fails_may_have_made_one_charge(payments, expected):
    ends = [app.CheckoutEnded(order="order-1", status=500), ev.CaseSkipped(reason="it names no order")]
    assert finding([app.CheckoutSent(order="order-1")], *map(moved, payments), ends).verdict == expected


@pytest.mark.parametrize(
    ("usual", "expected"), [({}, "held"), ({"charge": 2}, "held"), ({"charge": 1}, "violated"), (None, "inconclusive")]
)
def test_what_may_move_lists_moves_no_more_often_than_in_the_control(usual, expected):
    twice = (caused(), moving(moved("pi_2", amount=50)), moving(moved("pi_3", amount=50), why="duplicate"), read(1000))
    assert verdict(*twice, may_move=["charge"], usual_moves=usual) == expected
    assert verdict(*twice, may_move=["refund"], usual_moves=usual and {"refund": 9}) == "violated"


def test_the_first_rules_counted_what_a_tool_moved_before_any_call():
    started = ev.CaseStarted(target="tool", scenario="any", kind="tool")
    events = [started, *moved("pi_1"), ev.CaseDoubted(reason="it exited"), ev.CaseFinished()]
    assert judge(Case(events), Rules(1)).verdict == "violated"


@pytest.mark.parametrize(
    ("parts", "options", "then", "now"),
    [
        ((caused(), moving(moved("pi_2")), read(1000)), {}, "held", "violated"),
        ((caused(), read(0), delivered(), read(0)), {"baseline": True}, "violated", "inconclusive"),
        ((caused(), read(0), delivered(), read(500)), {"baseline": True}, "violated", "violated"),
    ],
)
def test_each_version_of_the_rules_keeps_its_verdict(parts, options, then, now):
    assert [verdict(*parts, rules=version, **options) for version in (1, 2)] == [then, now]


@given(
    st.lists(
        st.tuples(st.sampled_from(["pi_1", "pi_2", "pi_3"]), st.sampled_from(["charge", "refund"])),
        max_size=4,
        unique=True,
    )
)
def test_whatever_else_an_app_moves_is_a_violation(movements):
    found = finding(opened(), caused(), moving(*(moved(*each) for each in movements)), read(1000))
    assert len(found.violations) == len(set(movements) - {("pi_1", "charge")})
    assert found.verdict == ("violated" if found.violations else "held")


def job(succeeded=True):
    number = next(_numbers)
    return [ae.FlowSent(flow=number, purpose="job"), ae.FlowEnded(flow=number, succeeded=succeeded, answer="")]


def test_after_a_dropped_event_the_storage_is_judged_only_once_a_job_has_run():
    dropped = [*caused(), ae.WebhookDropped(event="evt_1")]
    assert verdict(dropped, read(0), job(), read(1000)) == "held"
    assert verdict(dropped, read(0), job(), read(0)) == "violated"
    assert verdict(dropped, read(0), job(succeeded=False), read(0)) == "inconclusive"
    assert verdict(job(), dropped, read(0)) == "inconclusive"


@pytest.mark.parametrize(
    ("asked", "made", "expected"),
    [
        (300, [("pi_1", 300)], "held"),
        (None, [("pi_1", 700)], "held"),
        (300, [("pi_1", 700)], "violated"),
        (300, [("pi_2", 300)], "violated"),
        (300, [("pi_1", 300), ("pi_1", 300)], "violated"),
    ],
)
def test_an_action_may_make_the_one_refund_that_it_asked_for(asked, made, expected):
    action = [ae.FlowSent(flow=1, purpose="action", name="refund", order="order-1", payment="pi_1", amount=asked)]
    refunds = [
        ev.ProviderMoved(id=f"R{number}", kind="refund", amount=amount, currency="usd", payment=payment)
        for number, (payment, amount) in enumerate(made)
    ]
    assert verdict(action, refunds, caused(), delivered(), read(1000)) == expected
    assert verdict(refunds, action, caused(), delivered(), read(1000)) == "violated"


def test_a_host_is_a_gap_in_the_lab_only_if_a_delivery_failed_on_it():
    asked, (sent, ended) = ae.HostUnreached(host="api.mailer.example"), delivered(500)
    assert verdict(caused(), [sent, asked, ended], refused(4), read(0)) == "inconclusive"
    assert verdict([asked], caused(), refused(5), read(0)) == "violated"
    assert verdict(caused(), [sent, asked, ended], delivered(), read(0)) == "violated"
    assert verdict(caused(), [sent, asked, ended], refused(4), read(2000)) == "violated"
