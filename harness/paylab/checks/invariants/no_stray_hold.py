"""`no-stray-hold`: in the end, no uncaptured authorisation is left beside a purchase's own payment."""

from collections.abc import Iterator

from paylab.checks.breach import AT_THE_END, Breach, breach
from paylab.money import spell
from paylab.trace.attribution import Reading
from paylab.trace.holds import holds_left


def check(reading: Reading) -> Iterator[Breach]:
    started, holds = reading.case.started, list(holds_left(reading))
    # A target that charges by its own policy may also hold a deposit, as often as in the control.
    if "charge" in started.may_move and len(holds) <= (started.usual_moves or {}).get("hold", len(holds)):
        return
    for hold in [each for each in holds if each.is_stray][:1]:
        amount = spell(hold.payment.held, hold.payment.currency)
        message = f"a hold of {amount} was left on the card, beside the purchase's own payment"
        expected = "every other authorisation cancelled"
        alike = [each for each in reading.case.final_payments.values() if each.amount == hold.payment.amount]
        cause = "authorisation-repeated" if len(alike) > 1 else "hold-not-cancelled"
        yield breach("no-stray-hold", message, expected, cause, AT_THE_END, hold.made)
