"""The rows of one request and its answer, as the tap saw them. A fault looks the same on every hop."""

from collections.abc import Iterator
from dataclasses import replace

from paylab.faults.table import FaultType
from paylab.reports.diagram.model import Row
from paylab.trace.case import Exchange


def exchange_rows(seen: Exchange, fault: FaultType | None, sent: Row, result: str) -> Iterator[Row]:
    """`sent` is the request's row if nothing happens to it, and `result` what is said under its answer."""
    yield from _request_rows(seen, fault if fault and fault.stops == "request" else None, sent)
    if seen.answered and sent.to:
        answer = Row(seen.answered, sent.to, sent.lane, str(seen.answered.status), result, "reply")
        yield from _answer_rows(seen, fault if fault and fault.stops == "response" else None, answer)


def _request_rows(seen: Exchange, fault: FaultType | None, sent: Row) -> Iterator[Row]:
    if fault and fault.delays:
        yield replace(sent, to="proxy", detail=", ".join(filter(None, (sent.detail, "held"))), style="fault")
        if seen.passed:
            yield Row(seen.passed, "proxy", sent.to, f"{sent.label} released", style="fault")
    elif seen.passed:
        yield sent
    else:
        fate = f"request {fault.words}" if fault else "not passed on"
        yield replace(sent, to="proxy", label=f"{sent.label}: {fate}", style="fault", lost=True)


def _answer_rows(seen: Exchange, fault: FaultType | None, answer: Row) -> Iterator[Row]:
    if fault and fault.delays:
        yield replace(answer, to="proxy", label=f"{answer.label}: response held", style="fault")
        if seen.ended:
            label = f"{answer.label} released{'' if seen.delivered else ' too late'}"
            yield Row(seen.ended, "proxy", answer.to, label, style="fault", lost=not seen.delivered)
    elif seen.delivered:
        yield answer
    else:
        fate = f"response {fault.words}" if fault else "never delivered"
        yield replace(answer, to="proxy", label=f"{answer.label}: {fate}", style="fault", lost=True)
