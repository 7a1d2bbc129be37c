import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paylab import limits
from paylab.errors import InputError
from paylab.reports.diagram import diagram_of, to_svg
from paylab.reports.judged import judge_trace
from paylab.reports.junit import junit_xml
from paylab.reports.markdown import summary_markdown
from paylab.trace.case import Case
from paylab.trace.reader import TraceIndex, lines_of, read_events
from support.packs import saved_events

EVENTS = [event for event in saved_events() if event["type"] != "mcp.message"]
CASES = [[each for each in EVENTS if each["case"] == name] for name in dict.fromkeys(e["case"] for e in EVENTS) if name]
ODD_VALUES = [None, True, -1, 0, 10**30, 1.5, float("nan"), "", "r1", "f1", "C1", "\ud800", [], [[]], {}, {"a": 1}]


def as_lines(events):
    return [json.dumps(event).encode() + b"\n" for event in events]


@settings(max_examples=100)
@given(st.sampled_from(as_lines(CASES[-1])), st.integers(0, 400), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_line_is_an_event_or_an_error_that_names_it(line, at, cut, noise):
    damaged = (line[:at] + noise + line[at + cut :]).replace(b"\n", b"") + b"\n"
    try:
        events = list(read_events([line, damaged]))
    except InputError as error:
        assert "line 2 " in str(error)
    else:
        assert [event.line for event in events] == [1, 2]


@settings(max_examples=200)
@given(st.sampled_from(range(len(CASES))), st.randoms(use_true_random=True))
def test_a_mangled_case_is_refused_or_judged_and_drawn(which, random):
    events = [dict(event) for event in CASES[which]]
    for _ in range(random.randint(1, 3)):
        index = random.randrange(1, len(events))
        match random.randrange(3):
            case 0:
                del events[index]
            case 1:
                events.insert(index, random.choice(events))
            case _:
                events[index][random.choice(sorted(events[index]))] = random.choice(ODD_VALUES)
    try:
        read = list(read_events(as_lines(events)))
        summary = judge_trace(read).summary
    except InputError as error:
        assert "trace.jsonl line" in str(error)
        return
    assert summary.exit_code != 0
    assert junit_xml(summary) and summary_markdown(summary).encode()
    for finding in summary.findings:
        assert to_svg(diagram_of(Case(each for each in read if each.case == finding.case), finding), "").encode()


@pytest.mark.parametrize("line", [b"[]\n", b"\xff\n", b"\n", b"[" * 100_000 + b"\n", b'{"type": "made.up"}\n'], ids=len)
def test_what_is_no_event_is_named_by_its_line(line):
    with pytest.raises(InputError, match="line 2 is not an event"):
        list(read_events([*as_lines(EVENTS[:1]), line]))


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="format 2"):
        list(read_events(as_lines([EVENTS[0] | {"format": 2}])))


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TRACE_LINE_BYTES", 10)
    with pytest.raises(InputError, match="line 2 is longer"):
        list(lines_of(io.BytesIO(b"short\n" + b"x" * 11)))


def test_the_index_fetches_interleaved_cases_again():
    lines = as_lines(event for pair in zip(CASES[0], CASES[1], strict=False) for event in pair)
    index = TraceIndex(io.BytesIO(b"".join(lines)))
    assert len(list(index.events())) == len(lines)
    assert index.case_lines(CASES[1][0]["case"]) == dict(list(enumerate(lines, 1))[1::2])
