"""`at-most-once`: money moves once for each intent or order, and none moves unasked. Keys are never compared."""

from collections.abc import Iterator

from paylab.checks.breach import ALWAYS, Breach, asked_words, breach
from paylab.checks.causes import money
from paylab.money import spell
from paylab.trace import events as ev
from paylab.trace.attribution import Reading, calls_behind
from paylab.trace.case import Case
from paylab.trace.order_events import CheckoutSent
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
    case, by_policy = reading.case, reading.by_policy()
    # A checkout's second charge of the order's own price is no fee.
    of_checkouts = [
        each for each in case.moved_by_target if each not in case.movements and _checkout_behind(case, each)
    ]
    for money_moved in dict.fromkeys(map(_words, by_policy)):
        moved = [each for each in (*of_checkouts, *by_policy) if _words(each) == money_moved]
        prompts = {prompt for movement in moved for prompt in _prompts(case, movement)}
        if len(moved) > len(prompts):
            message = f"{money_moved}, which `may_move` allows, was made again, or for an event that was no news"
            expected = f"at most {len(prompts)} of those, and not {len(moved)}"
            yield breach("at-most-once", message, expected, "policy-repeated", ALWAYS, *moved)


def _prompts(case: Case, movement: ev.ProviderMoved) -> Iterator[tuple[str, str]]:
    """The checkouts, changes and intents that the target may rightly have been acting on."""
    if checkout := _checkout_behind(case, movement):
        yield checkout.order, "checkout"
        return
    timeline, seen_ms = case.view(Timeline), case.first_seen_ms(movement)
    deliveries = timeline.deliveries_behind(seen_ms)
    for delivery in deliveries:
        caused = timeline.caused.get(delivery.sent.event)
        # After a fault, a duplicate may finish what the first delivery could not.
        if caused and not delivery.forged and (case.was_disturbed(seen_ms) or not timeline.is_repeat(delivery)):
            yield caused.order, caused.change
    if not any(delivery.open_at(seen_ms) for delivery in deliveries):
        yield from ((call.intent, "call") for call in calls_behind(case, seen_ms))
    if not deliveries and not case.calls:
        yield "", "its own timer"


def _checkout_behind(case: Case, movement: ev.ProviderMoved) -> CheckoutSent | None:
    return case.view(Timeline).checkout_open_at(case.first_seen_ms(movement))


def _unasked(case: Case, movement: ev.ProviderMoved) -> str:
    if movement.kind == "charge" and (checkout := _checkout_behind(case, movement)):
        return f"the checkout of {checkout.order} made {_words(movement)} beside the order's own payment"
    return f"{_words(movement)} was made that no {'call' if case.calls else 'order'} asked for"


def _words(movement: ev.ProviderMoved) -> str:
    return f"a {movement.kind} of {spell(movement.amount, movement.currency)}"
