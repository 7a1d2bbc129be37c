"""The invariants of a target that moves money. They count movements, and never compare provider keys or requests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from paylab.checks import causes
from paylab.checks.findings import Violation
from paylab.money import spell
from paylab.trace import events as ev
from paylab.trace.attribution import Reading
from paylab.trace.case import Call, lines
from paylab.trace.intent_status import standing
from paylab.trace.vocabulary import Invariant

# Money that moved is a fact, whatever the lab got wrong before.
ALWAYS = -math.inf
AT_THE_END = math.inf


@dataclass(frozen=True)
class Breach:
    violation: Violation
    proven_ms: float


def breaches(reading: Reading) -> list[Breach]:
    checks = (_at_most_once, _key_binds_amount, _truthful_report, _truthful_lookup, _completes, _reconciles)
    return [breach for check in checks for breach in check(reading)]


def _breach(invariant: Invariant, message: str, expected: str, cause: str, ms: float, *proof: ev.Event) -> Breach:
    likely, fix = causes.CAUSES[cause]
    fields = {"message": message, "expected": expected, "cause": cause, "likely": likely, "fix": fix}
    return Breach(Violation(invariant=invariant, lines=lines(*proof), **fields), ms)


def _asked(call: Call) -> str:
    return f"1 {call.sent.operation} of {spell(call.sent.amount, call.sent.currency)} for {_short(call.intent)}"


def _short(intent: str) -> str:
    return intent if len(intent) <= 40 else f"{intent[:18]}...{intent[-18:]}"


def _at_most_once(reading: Reading) -> Iterator[Breach]:
    for intent, calls in reading.case.intents.items():
        if len(moved := reading.of_intent(intent)) > 1:
            times = "twice" if len(moved) == 2 else f"{len(moved)} times"
            what = "one purchase was charged" if moved[0].kind == "charge" else "one refund was paid out"
            cause = causes.of_repeat(reading, moved)
            yield _breach("at-most-once", f"{what} {times}", _asked(calls[0]), cause, ALWAYS, *moved)
    for movement in reading.case.movements:
        owner = reading.owners[movement.id]
        moved_text = f"a {movement.kind} of {spell(movement.amount, movement.currency)}"
        if owner is None:
            message = f"{moved_text} was made that no call asked for"
            yield _breach("at-most-once", message, "no such movement", "unasked", ALWAYS, movement)
        elif not any(call.asked_for(movement) for call in reading.case.intents[owner.intent]):
            message = (
                f"{moved_text} was made, though the call asked for {spell(owner.sent.amount, owner.sent.currency)}"
            )
            yield _breach("at-most-once", message, "that money or none", "other-amount", ALWAYS, owner.sent, movement)


def _key_binds_amount(reading: Reading) -> Iterator[Breach]:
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
                yield _breach("key-binds-amount", message, expected, "key-unbound", ALWAYS, first, *more)
            elif call.outcome == "succeeded":
                message = f"{other} under a used key was reported as done"
                proof = (first, call.last_event)
                yield _breach("key-binds-amount", message, expected, "key-unbound", call.ended_ms, *proof)
            break


def _truthful_report(reading: Reading) -> Iterator[Breach]:
    case = reading.case
    for call in case.calls:
        own = reading.of_call(call)
        asked = [movement for movement in reading.of_intent(call.intent) if call.asked_for(movement)]
        said, reply = f"call {call.sent.call} said {call.outcome}", call.last_event
        if call.outcome == "succeeded" and not any(movement.ms <= call.ended_ms for movement in asked):
            message = f"{said}, but that money had not moved"
            cause = causes.of_false_success(reading, call)
            yield _breach("truthful-report", message, f"{_asked(call)} by then", cause, call.ended_ms, reply, *own)
        elif call.outcome == "failed":
            if paid := [movement for movement in (*own, *asked) if case.first_seen_ms(movement) <= call.ended_ms]:
                when = "had gone" if paid[0].ms <= call.ended_ms else "later went"
                message = f"{said}, but the {paid[0].kind} {when} through"
                cause = causes.of_false_failure(reading, call, paid[0])
                yield _breach("truthful-report", message, "succeeded or unknown", cause, call.ended_ms, reply, *paid)
        elif call.outcome == "conflict" and own:
            message, cause = f"{said}, but it moved money", "conflict-moved"
            yield _breach("truthful-report", message, "no movement from it", cause, call.ended_ms, reply, *own)


def _truthful_lookup(reading: Reading) -> Iterator[Breach]:
    for lookup in reading.case.lookups:
        moved, reply = reading.of_intent(lookup.intent), lookup.last_event
        if lookup.outcome == "found" and not any(movement.ms <= lookup.ended_ms for movement in moved):
            message = "the lookup said found, but no money had moved"
            yield _breach("truthful-lookup", message, "not_found or pending", "phantom-lookup", reply.ms, reply)
        elif lookup.outcome == "not_found" and (paid := [each for each in moved if each.ms < lookup.sent.ms]):
            message = f"the lookup said not_found, but the {paid[0].kind} had gone through"
            cause = causes.of_missed_lookup(reading.case, lookup)
            yield _breach("truthful-lookup", message, "found or unknown", cause, reply.ms, reply, *paid)


def _completes(reading: Reading) -> Iterator[Breach]:
    for intent, calls in reading.case.intents.items():
        if any(call.sent.must_complete for call in calls) and standing(reading, intent).state == "stuck":
            message = f"{_short(intent)} was never paid, though faults had stopped and the provider did not refuse it"
            cause = causes.of_unpaid(reading, calls[-1])
            yield _breach("completes", message, _asked(calls[-1]), cause, AT_THE_END, calls[-1].last_event)


def _reconciles(reading: Reading) -> Iterator[Breach]:
    """A `failed` that was true when it was said, and that the target's own later request made false."""
    for intent, calls in reading.case.intents.items():
        last = max(calls, key=lambda call: call.ended_ms)
        late = [each for each in reading.of_intent(intent) if reading.case.first_seen_ms(each) > last.ended_ms]
        if last.outcome == "failed" and late:
            message = f"the caller was last told failed, and the target then made the {late[0].kind} anyway"
            proof = (last.last_event, *late)
            yield _breach("reconciles", message, "pending or unknown", "paid-after-failed", AT_THE_END, *proof)
