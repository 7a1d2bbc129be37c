import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from paylab.trace import events as ev
from paylab.trace.redact import Redactor
from paylab.trace.writer import TraceWriter


def test_each_event_knows_its_line_when_cases_write_at_once(tmp_path):
    """Findings cite these numbers. Each write lets another thread run, so the threads do contend."""
    with closing(TraceWriter(tmp_path / "trace.jsonl", Redactor())) as writer, ThreadPoolExecutor(8) as pool:
        written = list(pool.map(writer.write, [ev.CaseFinished(case=str(number)) for number in range(4000)]))
    lines = (tmp_path / "trace.jsonl").read_text().splitlines()
    assert {event.line: event.case for event in written} == {
        number: json.loads(line)["case"] for number, line in enumerate(lines, 1)
    }
