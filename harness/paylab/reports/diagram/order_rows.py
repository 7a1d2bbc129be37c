"""The rows of deliveries, and of what the target stores."""

import json
from collections.abc import Iterator

from paylab.checks.findings import Finding
from paylab.faults.table import FAULTS
from paylab.reports.diagram.model import Row, Style
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.vocabulary import WEBHOOK_HOP

_WHY = {"first": "", "duplicate": "a duplicate", "retry": "a retry", "forged": "forged"}


def order_rows(case: Case, finding: Finding) -> Iterator[Row]:
    several_orders = len({state.order for state in case.of(oe.StateRead)}) > 1
    sent = {each.delivery: each for each in case.of(oe.DeliverySent)}
    faults = {armed.fault: FAULTS[armed.kind] for armed in case.of(ev.FaultArmed)}
    for event in case.events:
        match event:
            # A call's own arrow says what its step is.
            case ev.StepBegan() if sent or case.of(oe.StateRead):
                attempt = f"Try {event.try_number}, step" if event.try_number else "Step"
                yield Row(event, "target", None, f"{attempt} {event.step}: {event.label}", style="heading")
            case oe.DeliverySent():
                yield _delivery(event, several_orders)
            case oe.DeliveryEnded():
                which = f" to #{event.delivery}" if event.delivery in sent and sent[event.delivery].together else ""
                lost = event.status is None
                label = f"{'no answer' if lost else event.status}{which}"
                yield Row(event, "target", "provider", label, style="fault" if lost else "reply", lost=lost)
            case ev.TapRequest() if event.hop == WEBHOOK_HOP and event.fault in faults:
                fault = faults[event.fault]
                which = "the delivery" if fault.stops == "request" else "its answer"
                yield Row(event, "proxy", None, f"{which} is {fault.words}", style="fault")
            case oe.WritesFailing():
                yield Row(event, "target", None, "its writes fail", ", ".join(event.tables), "fault")
            case oe.WritesRestored():
                yield Row(event, "target", None, "its writes work again")
    yield from _state_rows(case, finding, several_orders)


def _delivery(sent: oe.DeliverySent, several_orders: bool) -> Row:
    details = [
        sent.order if several_orders else "",
        _WHY[sent.why],
        "" if sent.signing == "valid" else sent.signing.replace("-", " "),
        f"#{sent.delivery}, sent at once" if sent.together else "",
    ]
    style: Style = "fault" if sent.why == "forged" else "plain"
    return Row(sent, "provider", "target", sent.event_type, ", ".join(filter(None, details)), style)


def _state_rows(case: Case, finding: Finding, several_orders: bool) -> Iterator[Row]:
    """What changed in the target's storage, and where it parted from what was expected."""
    before: dict[str, dict[str, object]] = {}
    for read in case.of(oe.StateRead):
        state = read.state | read.several
        earlier = before.get(read.order)
        changed = {name: value for name, value in state.items() if earlier is None or earlier.get(name) != value}
        before[read.order] = state
        whose = f"{read.order} " if several_orders else ""
        parted = finding.comparison if finding.comparison and finding.comparison.line == read.line else None
        if wrong := [field for field in parted.fields if not field.agrees] if parted and finding.violations else []:
            due = ", ".join(f"{field.name} {' or '.join(map(_shown, field.expected))}" for field in wrong)
            stored = _fields({field.name: field.stored for field in wrong})
            yield Row(read, "target", None, f"{whose}stores {stored}", f"expected {due}", "alarm")
        elif not read.settled:
            yield Row(read, "target", None, f"{whose}not settled", style="fault")
        elif changed:
            yield Row(read, "target", None, f"{whose}stores {_fields(changed)}")


def _fields(fields: dict[str, object]) -> str:
    return ", ".join(f"{name} {_shown(value)}" for name, value in fields.items())


def _shown(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
