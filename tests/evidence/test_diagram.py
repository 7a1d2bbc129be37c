import sys
from xml.etree import ElementTree

from paylab.checks.findings import Finding, Violation
from paylab.checks.judge import judge
from paylab.reports.diagram import diagram_of, to_svg
from paylab.reports.diagram.model import MOST_ROWS, Row, arranged
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.registry import parse_event
from support.packs import saved_events
from support.runs import ROOT, paylab


def played(target, scenario):
    events = [parse_event(fields | {"line": number}) for number, fields in enumerate(saved_events(), 1)]
    names = [e.case for e in events if isinstance(e, ev.CaseStarted) and (e.target, e.scenario) == (target, scenario)]
    case = Case(event for event in events if event.case == names[-1])
    return case, judge(case)


def marked_rows(target, scenario):
    rows = diagram_of(*played(target, scenario)).rows
    return [(row.lane, row.to, row.label, row.style) for row in rows if row.lost or row.style in ("alarm", "money")]


def test_the_loss_the_lie_and_the_second_charge_are_marked_in_order():
    first = [("provider", None, "C1: charge USD 10.00", "money"), ("provider", "proxy", "201: response lost", "fault")]
    assert marked_rows("fixed", "lost-after-commit") == first
    assert marked_rows("seeded", "lost-after-commit") == [
        *first,
        ("target", "caller", "call 1 says failed", "alarm"),
        ("provider", None, "C2: charge USD 10.00", "alarm"),
    ]


def test_a_kill_is_marked_and_is_no_alarm():
    rows = marked_rows("fixed", "killed-after-commit")
    assert ("target", None, "killed", "fault") in rows
    assert "alarm" not in {style for *_, style in rows}


def test_an_app_has_one_alarm_where_its_storage_parted():
    def alarms(target):
        return [label for _, _, label, style in marked_rows(target, "late-success") if style == "alarm"]

    assert (alarms("shop-seeded"), alarms("shop-fixed")) == (["stores status paid"], [])


def test_a_long_case_keeps_its_alarm_and_says_what_is_left_out():
    events = [ev.TargetSettled(ms=ms) for ms in range(500)]
    rows = [Row(each, "target", None, str(each.ms), style="alarm" if each.ms == 300 else "plain") for each in events]
    shown = arranged({"target": "Tool"}, rows, played("fixed", "baseline")[1]).rows
    gaps = [int(row.label.split()[0]) for row in shown if row.style == "heading"]
    assert len(shown) <= MOST_ROWS
    assert len(shown) - len(gaps) + sum(gaps) == len(rows)
    assert rows[300] in shown


def test_markup_in_a_row_stays_text():
    markup = '"><b>&'
    row = Row(ev.TargetSettled(ms=1), "caller", "target", markup)
    diagram = arranged({"caller": "Caller", "target": "Tool"}, [row], played("fixed", "baseline")[1])
    drawing = ElementTree.fromstring(to_svg(diagram, ""))
    assert markup in drawing.itertext()
    assert any(markup in text for node in drawing.iter() for text in node.attrib.values())


def test_a_sequence_is_drawn_with_no_proxy_and_called_a_self_test(tmp_path):
    example, out = ROOT / "examples" / "webhooks", tmp_path / "evidence"
    adapter = [sys.executable, "-S", example / "adapter.py", tmp_path / "new.sqlite"]
    assert paylab("sequence", example / "sequence.json", "--out", out, "--adapter", *adapter).returncode == 0
    page = (out / "review.html").read_text()
    assert (">Adapter</text>" in page, ">Proxy</text>" in page, "mock provider," in page) == (True, False, False)
    assert all("self-test" in (out / name).read_text() for name in ("review.html", "summary.md", "README.txt"))


def delivery_rows(kind, *events):
    """Of a case whose first delivery meets a fault. Each event comes a millisecond after the one before."""
    armed = ev.FaultArmed(fault="f1", kind=kind)
    first = [delivery(1, "evt_a"), ev.TapRequest(request="r1", hop="app", method="POST", path="/", fault="f1")]
    every = [ev.PartStarted(name="target", id="1"), armed, *first, *events]
    case = Case(event.model_copy(update={"ms": ms}) for ms, event in enumerate(every))
    rows = diagram_of(case, Finding(target="app", scenario=kind, verdict="held")).rows
    return [(row.lane, row.to, row.label, row.lost) for row in rows]


def delivery(number, event, why="first"):
    return oe.DeliverySent(delivery=number, event=event, event_type="paid", order="order-1", why=why)


PASSED, ANSWERED = ev.TapPassed(request="r1"), ev.TapAnswered(request="r1", status=200)
UNANSWERED = [ev.TapEnded(request="r1", how="closed"), oe.DeliveryEnded(delivery=1, status=None)]


def test_a_lost_delivery_never_reaches_the_target():
    assert delivery_rows("lose-request", *UNANSWERED) == [("provider", "proxy", "event 1: paid: request lost", True)]


def test_a_lost_answer_is_given_by_the_target_and_ends_at_the_proxy():
    assert delivery_rows("lose-response", PASSED, ANSWERED, *UNANSWERED) == [
        ("provider", "target", "event 1: paid", False),
        ("target", "proxy", "200: response lost", True),
    ]


def test_a_held_delivery_arrives_after_the_one_that_overtook_it():
    overtaking = [delivery(2, "evt_a", "retry"), oe.DeliveryEnded(delivery=2, status=200)]
    released = [PASSED, ANSWERED, ev.TapEnded(request="r1", how="delivered"), oe.DeliveryEnded(delivery=1, status=200)]
    assert delivery_rows("hold-request", *overtaking, *released) == [
        ("provider", "proxy", "event 1: paid", False),
        ("provider", "target", "event 1: paid", False),
        ("target", "provider", "200 to event 1", False),
        ("proxy", "target", "event 1: paid released", False),
        ("target", "provider", "200", False),
    ]


def test_another_event_of_the_same_type_is_told_from_a_repeat():
    rows = delivery_rows("lose-request", *UNANSWERED, delivery(2, "evt_b"), delivery(3, "evt_a", "retry"))
    assert [label for _, _, label, _ in rows[1:]] == ["event 2: paid", "event 1: paid"]


def test_a_charge_that_no_call_asked_for_is_set_against_the_orders():
    moved = ev.ProviderMoved(id="C1", kind="charge", amount=1000, currency="usd")
    broken = Violation(invariant="at-most-once", message="", lines=[moved.line])
    finding = Finding(target="app", scenario="duplicate", verdict="violated", violations=[broken])
    [row] = diagram_of(Case([moved]), finding).rows
    assert (row.style, row.detail) == ("alarm", "no order accounts for it")


def test_the_cards_say_who_moved_the_money_and_name_no_step_that_the_diagram_lacks(drawn):
    page = (drawn / "review.html").read_text()
    assert ("by the target, key " in page, "order-1 at the end." in page, ": end." in page) == (True, True, False)
