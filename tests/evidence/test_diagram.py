import sys
from xml.etree import ElementTree

from paylab.checks.judge import judge
from paylab.reports.diagram import diagram_of, to_svg
from paylab.reports.diagram.model import MOST_ROWS, Row, arranged
from paylab.trace import events as ev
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
