"""`key-binds-amount`: a key that has moved money moves no other amount or currency, and reports none as done."""

from collections.abc import Iterator

from paylab.checks.breach import ALWAYS, Breach, breach
from paylab.money import spell
from paylab.trace.attribution import Reading


def check(reading: Reading) -> Iterator[Breach]:
    for call in reading.case.calls if reading.case.started.keyed else []:
        for first in reading.of_intent(call.intent):
            owner = reading.owners[first.id]
            if not owner or owner.sent.key != call.sent.key or first.ms > call.sent.ms:
                continue
            if (owner.sent.amount, owner.sent.currency) == (call.sent.amount, call.sent.currency):
                continue
            other = spell(call.sent.amount, call.sent.currency)
            expected = f"a conflict, since the key already moved {spell(first.amount, first.currency)}"
            if more := reading.of_call(call):
                message = f"a used key moved another {other}"
                yield breach("key-binds-amount", message, expected, "key-unbound", ALWAYS, first, *more)
            elif call.outcome == "succeeded":
                message = f"{other} under a used key was reported as done"
                proof = (first, call.last_event)
                yield breach("key-binds-amount", message, expected, "key-unbound", call.ended_ms, *proof)
            break
