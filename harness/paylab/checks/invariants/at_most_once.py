"""`at-most-once`: money moves once for each intent or order, and none moves unasked. Keys are never compared."""

from collections.abc import Iterator

from paylab.checks.breach import ALWAYS, Breach, asked_words, breach
from paylab.checks.causes import money
from paylab.money import spell
from paylab.trace import events as ev
from paylab.trace.attribution import Reading, calls_behind
from paylab.trace.case import Case
from paylab.trace.timeline import Timeline


def check(reading: Reading) -> Iterator[Breach]:
    yield from _repeats(reading)
    for movement in reading.case.movements:
        owner = reading.owners[movement.id]
        if movement in reading.unasked():
            message, cause = _unasked(reading.case, movement), money.of_unasked(reading.case, movement)
            yield breach("at-most-once", message, "no such movement", cause, ALWAYS, movement)
        elif owner and not any(call.asked_for(movement) for call in reading.case.intents[owner.intent]):
            asked = spell(owner.sent.amount, owner.sent.currency)
            message = f"{_words(movement)} was made, though the call asked for {asked}"
            yield breach("at-most-once", message, "that money or none", "other-amount", ALWAYS, owner.sent, movement)
    yield from _repeats_by_policy(reading)


def _repeats(reading: Reading) -> Iterator[Breach]:
    for intent, calls in reading.case.intents.items():
        if len(moved := reading.of_intent(intent)) > 1:
            times = "twice" if len(moved) == 2 else f"{len(moved)} times"
            what = "one purchase was charged" if moved[0].kind == "charge" else "one refund was paid out"
            cause = money.of_repeat(reading, moved)
            yield breach("at-most-once", f"{what} {times}", asked_words(calls[0]), cause, ALWAYS, *moved)


def _repeats_by_policy(reading: Reading) -> Iterator[Breach]:
    """What `may_move` lists may happen once for each change or request, however often the target hears of it."""
    alike: dict[tuple[str, int, str], list[ev.ProviderMoved]] = {}
    for movement in reading.by_policy():
        alike.setdefault((movement.kind, movement.amount, movement.currency), []).append(movement)
    for moved in alike.values():
        prompts = {prompt for movement in moved for prompt in _prompts(reading.case, movement)}
        if len(moved) > max(len(prompts), 1):
            message = f"{_words(moved[-1])}, which `may_move` allows, was made again for the same event or request"
            expected = f"at most {max(len(prompts), 1)} such {moved[0].kind}, and not {len(moved)}"
            yield breach("at-most-once", message, expected, "policy-repeated", ALWAYS, *moved)


def _prompts(case: Case, movement: ev.ProviderMoved) -> Iterator[tuple[str, str]]:
    """The changes, intents and checkouts that the target may have been acting on."""
    timeline, seen_ms = case.view(Timeline), case.first_seen_ms(movement)
    if checkout := timeline.checkout_open_at(seen_ms):
        yield checkout.order, "checkout"
        return
    deliveries = timeline.deliveries_behind(seen_ms)
    for delivery in deliveries:
        if caused := timeline.caused.get(delivery.sent.event):
            yield caused.order, caused.change
    if not any(delivery.open_at(seen_ms) for delivery in deliveries):
        yield from ((call.intent, "call") for call in calls_behind(case, seen_ms))


def _unasked(case: Case, movement: ev.ProviderMoved) -> str:
    if movement.kind == "charge" and (checkout := case.view(Timeline).checkout_open_at(case.first_seen_ms(movement))):
        return f"the checkout of {checkout.order} made {_words(movement)} beside the order's own payment"
    return f"{_words(movement)} was made that no {'call' if case.calls else 'order'} asked for"


def _words(movement: ev.ProviderMoved) -> str:
    return f"a {movement.kind} of {spell(movement.amount, movement.currency)}"
