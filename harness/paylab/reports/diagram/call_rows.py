"""The rows between the caller and the target."""

from collections.abc import Iterator

from paylab.faults.table import FAULTS
from paylab.money import spell
from paylab.reports.diagram.model import Row
from paylab.reports.phrases import key_words
from paylab.trace import events as ev
from paylab.trace.app_events import FlowEnded, FlowSent
from paylab.trace.case import Call, Case
from paylab.trace.order_events import CheckoutEnded, CheckoutSent

_PURPOSES = {"visit": "the buyer of {order} comes back", "action": "{name} of {order}", "job": "job {name}"}
_NO_REPLY = {"no-reply": "no reply", "cancelled": "cancelled by the caller", "deadline": "no reply in time"}


def call_rows(case: Case) -> Iterator[Row]:
    for call in case.all_calls:
        sent = call.sent
        asked = "look up" if sent.operation == "lookup" else f"{sent.operation} {spell(sent.amount, sent.currency)}"
        asked = f"subscribe to {sent.price}" if sent.price and sent.operation != "lookup" else asked
        instance = f", to instance {sent.instance}" if sent.instance > 1 else ""
        yield Row(sent, "caller", "target", f"call {sent.call}: {asked}", key_words(sent.key) + instance)
        if call.ended:
            yield _end(case, call, call.ended)
    for checkout in case.of(CheckoutSent):
        yield Row(
            checkout, "caller", "target", f"checkout of {checkout.order}", "a double click" * (checkout.clicks > 1)
        )
    for ended in case.of(CheckoutEnded):
        answer = str(ended.status or "no reply") if ended.exit_code is None else f"exit code {ended.exit_code}"
        yield _answer(ended, answer)
    for flow in case.of(FlowSent):
        words = _PURPOSES[flow.purpose].format(name=flow.name.replace("_", " "), order=flow.order)
        yield Row(flow, "caller", "target", words, "sent at once" if flow.together else "")
    yield from (_answer(each, each.answer) for each in case.of(FlowEnded))


def _answer(ended: ev.Event, answer: str) -> Row:
    lost = answer == "no reply"
    return Row(ended, "target", "caller", answer, style="fault" if lost else "reply", lost=lost)


def _end(case: Case, call: Call, ended: ev.CallEnded) -> Row:
    if ended.how == "replied":
        said = "a reply that no rule matches" if ended.outcome == "unmatched" else f"says {ended.outcome}"
        return Row(ended, "target", "caller", f"call {ended.call} {said}", style="reply")
    reply_faults = {fault.fault for fault in case.of(ev.FaultArmed) if "caller" in FAULTS[fault.kind].hops}
    hits: list[ev.TapRequest | ev.ReplyDropped] = [*case.of(ev.TapRequest), *case.of(ev.ReplyDropped)]
    dropped = any(hit.fault in reply_faults and call.open_at(hit.ms) for hit in hits)
    label = f"call {ended.call}: {'reply lost' if dropped else _NO_REPLY[ended.how]}"
    if ended.how == "cancelled":
        return Row(ended, "caller", "target", label, style="fault")
    return Row(ended, "target", "caller", label, style="fault", lost=True)
