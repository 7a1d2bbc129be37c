"""Authorisations that the target left on a card, neither captured nor cancelled."""

from collections.abc import Iterator
from typing import NamedTuple

from paylab.trace import events as ev
from paylab.trace.attribution import Reading, calls_behind
from paylab.trace.timeline import Timeline


class Hold(NamedTuple):
    payment: ev.Payment
    # The provider's answer to the request that opened it.
    made: ev.ProviderAnswered
    # Whether its purchase has another payment, and the target was told of the hold or tried again after it.
    is_stray: bool


def holds_left(reading: Reading) -> Iterator[Hold]:
    """An order's own payment is none of them: the app may capture it later, as when it ships."""
    case = reading.case
    answers = {answer.request: answer for answer in case.of(ev.ProviderAnswered)}
    opened = {
        each.id: answers[each.request]
        for each in case.final_payments.values()
        if each.request in answers and (each.held or each.paid)
    }
    purchases = {payment: _purchases(reading, answer) for payment, answer in opened.items()}
    for name, made in opened.items():
        if not case.final_payments[name].held or name in case.purchases:
            continue
        # With several calls open, another purchase's payment must not make this one a stray.
        others = [each for each in opened if each != name and purchases[each] & purchases[name]]
        is_extra = len(others) >= len(purchases[name]) > 0
        later_ms = [case.first_seen_ms(opened[each]) for each in others]
        later_ms += [call.sent.ms for call in case.calls if call.intent in purchases[name]]
        was_told = made.request in case.exchanges and case.exchanges[made.request].delivered
        yield Hold(case.final_payments[name], made, is_extra and (was_told or max(later_ms) > made.ms))


def _purchases(reading: Reading, answer: ev.ProviderAnswered) -> set[str]:
    """The checkout's order or the intents that its request may have been for."""
    seen_ms = reading.case.first_seen_ms(answer)
    if checkout := reading.case.view(Timeline).checkout_open_at(seen_ms):
        return {checkout.order}
    return {call.intent for call in calls_behind(reading.case, seen_ms) if call.sent.operation == "charge"}
