"""`truthful-lookup`: `found` has a movement by then, and `not_found` had none when the lookup began."""

from collections.abc import Iterator

from paylab.checks.breach import Breach, breach
from paylab.checks.causes import money
from paylab.trace.attribution import Reading
from paylab.trace.vocabulary import noun


def check(reading: Reading) -> Iterator[Breach]:
    for lookup in reading.case.lookups:
        moved, reply = reading.of_intent(lookup.intent), lookup.last_event
        if lookup.outcome == "found" and not any(movement.ms <= lookup.ended_ms for movement in moved):
            message = "the lookup said found, but that money had not moved"
            causes = money.of_phantom_lookup(reading, lookup)
            yield breach("truthful-lookup", message, "not_found or pending", causes, reply.ms, reply).of_kind(
                "falsely found"
            )
        elif lookup.outcome == "not_found" and (paid := [each for each in moved if each.ms < lookup.sent.ms]):
            message = f"the lookup said not_found, but the {noun(paid[0].kind)} had gone through"
            cause = money.of_missed_lookup(reading.case, lookup)
            yield breach("truthful-lookup", message, "found or unknown", cause, reply.ms, reply, *paid).of_kind(
                "falsely not found"
            )
