"""The rows between a caller and its tool."""

from collections.abc import Iterator

from paylab.money import spell
from paylab.reports.diagram.lab import key_words
from paylab.reports.diagram.model import Row
from paylab.trace import events as ev
from paylab.trace.case import Call, Case

_NO_REPLY = {"no-reply": "no reply", "cancelled": "cancelled by the caller", "deadline": "no reply in time"}


def tool_rows(case: Case) -> Iterator[Row]:
    for call in case.all_calls:
        sent = call.sent
        asked = "look up" if sent.operation == "lookup" else f"{sent.operation} {spell(sent.amount, sent.currency)}"
        instance = f", to instance {sent.instance}" if sent.instance > 1 else ""
        yield Row(sent, "caller", "target", f"call {sent.call}: {asked}", key_words(sent.key) + instance)
        if call.ended:
            yield _end(case, call, call.ended)


def _end(case: Case, call: Call, ended: ev.CallEnded) -> Row:
    if ended.how == "replied":
        said = "a reply that no rule matches" if ended.outcome == "unmatched" else f"says {ended.outcome}"
        return Row(ended, "target", "caller", f"call {ended.call} {said}", style="reply")
    reply_faults = {fault.fault for fault in case.of(ev.FaultArmed) if fault.kind == "lose-reply"}
    hits: list[ev.TapRequest | ev.ReplyDropped] = [*case.of(ev.TapRequest), *case.of(ev.ReplyDropped)]
    dropped = any(hit.fault in reply_faults and call.open_at(hit.ms) for hit in hits)
    label = f"call {ended.call}: {'reply lost' if dropped else _NO_REPLY[ended.how]}"
    if ended.how == "cancelled":
        return Row(ended, "caller", "target", label, style="fault")
    return Row(ended, "target", "caller", label, style="fault", lost=True)
