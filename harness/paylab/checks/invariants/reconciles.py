"""`reconciles`: the target does not pay by itself after its last word was `failed`."""

from collections.abc import Iterator

from paylab.checks.breach import AT_THE_END, Breach, breach
from paylab.trace.attribution import Reading
from paylab.trace.vocabulary import noun


def check(reading: Reading) -> Iterator[Breach]:
    """A `failed` that was true when it was said, and that the target's own later request made false."""
    for intent, calls in reading.case.intents.items():
        last = max(calls, key=lambda call: call.ended_ms)
        late = [each for each in reading.of_intent(intent) if reading.case.first_seen_ms(each) > last.ended_ms]
        if last.outcome == "failed" and late:
            message = f"the caller was last told failed, and the target then made the {noun(late[0].kind)} anyway"
            proof = (last.last_event, *late)
            yield breach("reconciles", message, "pending or unknown", "paid-after-failed", AT_THE_END, *proof)
