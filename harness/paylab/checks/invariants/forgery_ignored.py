"""`forgery-ignored`: a badly signed or stale delivery changes no declared field."""

from collections.abc import Iterator

from paylab.checks.breach import Breach
from paylab.checks.causes import state
from paylab.checks.comparison import compare, state_breach
from paylab.trace.attribution import Reading
from paylab.trace.timeline import Timeline, contents, same


def check(reading: Reading) -> Iterator[Breach]:
    timeline = reading.case.view(Timeline)
    for delivery in timeline.deliveries:
        if delivery.forged and (around := timeline.reads_around(delivery)):
            before, after = around
            held = {name: value for name, value in contents(before).items() if name in contents(after)}
            comparison = compare(reading.case, after, {name: [value] for name, value in held.items()})
            for field in comparison.fields:
                field.agrees = field.name not in held or same(held[field.name], field.stored)
            if changed := [field.name for field in comparison.fields if not field.agrees]:
                how = delivery.sent.signing
                message = f"a forged delivery ({how}) changed {' and '.join(changed)} of {after.order}"
                yield state_breach(
                    "forgery-ignored", message, comparison, state.of_forgery(how), before, delivery.sent, after
                ).of_kind(how)
