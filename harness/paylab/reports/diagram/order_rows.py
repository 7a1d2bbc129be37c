"""The rows of deliveries, and of what the target stores."""

import json
from collections.abc import Iterator

from paylab.checks.comparison import compare
from paylab.checks.findings import ComparedField, Finding
from paylab.faults.table import FAULTS
from paylab.reports.diagram.exchange_rows import exchange_rows
from paylab.reports.diagram.model import Row, Style
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case, Exchange
from paylab.trace.gaps import first_gap_ms
from paylab.trace.timeline import Timeline
from paylab.trace.vocabulary import WEBHOOK_HOP

_WHY = {"first": "", "duplicate": "a duplicate", "retry": "a retry", "forged": "forged"}


def order_rows(case: Case, finding: Finding) -> Iterator[Row]:
    several_orders = len({state.order for state in case.of(oe.StateRead)}) > 1
    # A call's own arrow says what its step is.
    has_orders = bool(case.of(oe.DeliverySent)) or bool(case.of(oe.StateRead))
    for step in case.of(ev.StepBegan) if has_orders else []:
        attempt = f"Try {step.try_number}, step" if step.try_number else "Step"
        yield Row(step, "target", None, f"{attempt} {step.step}: {step.label}", style="heading")
    for failing in case.of(oe.WritesFailing):
        yield Row(failing, "target", None, "its writes fail", ", ".join(failing.tables), "fault")
    for restored in case.of(oe.WritesRestored):
        yield Row(restored, "target", None, "its writes work again")
    types = {each.event: each.event_type for each in case.of(oe.WebhookCaused)}
    for dropped in case.of(ae.WebhookDropped):
        yield Row(dropped, "provider", "proxy", f"{types.get(dropped.event)}: dropped", style="fault", lost=True)
    for effect in case.of(ae.EffectSeen):
        yield Row(effect, "target", "proxy", effect.what, f"counted in {', '.join(effect.fields) or 'no field'}")
    for asked in {each.host: each for each in reversed(case.of(ae.HostUnreached))}.values():
        yield Row(asked, "target", None, f"cannot reach {asked.host}", style="fault")
    yield from _delivery_rows(case, several_orders)
    yield from _state_rows(case, finding, several_orders)


def _delivery_rows(case: Case, several_orders: bool) -> Iterator[Row]:
    """Events are numbered, since a second event of one type is no duplicate."""
    faults = {armed.fault: FAULTS[armed.kind] for armed in case.of(ev.FaultArmed)}
    ends = {ended.delivery: ended for ended in case.of(oe.DeliveryEnded)}
    faulted = _faulted_deliveries(case)
    numbers: dict[str, int] = {}
    for sent in case.of(oe.DeliverySent):
        name = f"event {numbers.setdefault(sent.event, len(numbers) + 1)}"
        row = _sent_row(sent, name, several_orders)
        seen = faulted.get(sent.delivery)
        if seen:
            yield from exchange_rows(seen, faults.get(seen.request.fault or ""), row, f"for {name}")
        else:
            yield row
        # An exchange has rows for its answer and its loss, but none for a target that stays silent.
        if (ended := ends.get(sent.delivery)) and (not seen or (seen.passed and not seen.answered)):
            label = f"{ended.status or 'no answer'} to {f'#{sent.delivery}' if sent.together else name}"
            yield Row(
                ended, "target", "provider", label, style="reply" if ended.status else "fault", lost=not ended.status
            )


def _faulted_deliveries(case: Case) -> dict[int, Exchange]:
    """By delivery. The tap knows no delivery's number, so it is the last that was sent before the tap saw it."""
    return {
        sent.delivery: seen
        for seen in case.exchanges.values()
        if seen.request.hop == WEBHOOK_HOP and seen.request.fault
        for sent in [each for each in case.of(oe.DeliverySent) if each.ms <= seen.request.ms][-1:]
    }


def _sent_row(sent: oe.DeliverySent, name: str, several_orders: bool) -> Row:
    details = [
        sent.order if several_orders else "",
        _WHY[sent.why],
        "" if sent.signing == "valid" else sent.signing.replace("-", " "),
        f"#{sent.delivery}, sent at once" if sent.together else "",
    ]
    style: Style = "fault" if sent.why == "forged" else "plain"
    return Row(sent, "provider", "target", f"{name}: {sent.event_type}", ", ".join(filter(None, details)), style)


def _state_rows(case: Case, finding: Finding, several_orders: bool) -> Iterator[Row]:
    """What changed in the target's storage, and each time that it came to differ from what was expected."""
    before: dict[str, dict[str, object]] = {}
    differing = _wrong_fields(case, finding)
    last_marked: dict[str, list[ComparedField]] = {}
    for read in case.of(oe.StateRead):
        state = read.state | read.several
        earlier = before.get(read.order)
        changed = {name: value for name, value in state.items() if earlier is None or earlier.get(name) != value}
        before[read.order] = state
        whose = f"{read.order} " if several_orders else ""
        wrong = differing.get(read.line)
        is_news = bool(changed) or wrong != last_marked.get(read.order)
        if wrong is not None:
            last_marked[read.order] = wrong
        if wrong and is_news:
            due = ", ".join(f"{field.name} {' or '.join(map(_shown, field.expected))}" for field in wrong)
            stored = _fields({field.name: field.stored for field in wrong})
            yield Row(read, "target", None, f"{whose}stores {stored}", f"expected {due}", "alarm")
        elif not read.settled:
            yield Row(read, "target", None, f"{whose}not settled", style="fault")
        elif changed:
            yield Row(read, "target", None, f"{whose}{'has' if earlier is None else 'stores'} {_fields(changed)}")


def _wrong_fields(case: Case, finding: Finding) -> dict[int, list[ComparedField]]:
    """By the line of each judged reading. The verdict rests on the first alone, and the reader needs them all."""
    if not (finding.comparison and any(each.observed for each in finding.violations)):
        return {}
    trusted_ms = first_gap_ms(case)
    judged = (read for read in case.view(Timeline).judged if read.ms < trusted_ms)
    compared = [*(compare(case, read, read.expected or {}) for read in judged), finding.comparison]
    return {each.line: [field for field in each.fields if not field.agrees] for each in compared}


def _fields(fields: dict[str, object]) -> str:
    return ", ".join(f"{name} {_shown(value)}" for name, value in fields.items())


def _shown(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
