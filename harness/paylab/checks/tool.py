"""Judges a case in which a target was asked to charge or refund."""

import math
from collections.abc import Iterator

from paylab.checks.drafted_rule import draft_rule
from paylab.checks.findings import Claim, Doubt, Judgement, LedgerEntry, Reconciled, Remark, Violation
from paylab.checks.invariants import ALWAYS, breaches
from paylab.checks.proof import trusted_until_ms
from paylab.trace import events as ev
from paylab.trace import replies
from paylab.trace.attribution import Reading, readings, too_many_readings
from paylab.trace.case import Case, lines
from paylab.trace.intent_status import refused_input, standing


def judge_tool(case: Case) -> Judgement:
    trusted_ms = trusted_until_ms(case)
    if case.started.baseline and not case.movements:
        trusted_ms = -math.inf  # Far likelier a config that misses the provider than a target that lies.
    judged = [(_violations(reading, trusted_ms), reading) for reading in readings(case)]
    # A violation stands only if every reading has one, so report the kindest reading.
    violations, reading = min(judged, key=lambda pair: len(pair[0]))
    judgement = Judgement(violations, details=_details(reading))
    if not violations and (any(found for found, _ in judged) or too_many_readings(case)):
        message = "the verdict depends on which call caused which movement, and the trace cannot tell"
        judgement.doubts.append(Doubt(code="attribution", message=message, lines=lines(*case.movements)))
    judgement.doubts += _unmatched(reading)
    judgement.notes += _notes(case)
    if case.of(ev.CaseFinished) and not case.of(ev.CaseDoubted):
        judgement.doubts += _missing_evidence(case)
        _add_standings(reading, judgement)
    return judgement


def retry_met_the_hold(case: Case) -> tuple[ev.TapRequest, ev.TapEnded] | None:
    """A later request that the tap saw while it still held a connection that its caller had given up on."""
    for held in case.provider_exchanges:
        for later in case.provider_exchanges:
            if held.request.fault and held.left and held.ended and held.left.ms <= later.request.ms < held.ended.ms:
                return later.request, held.ended
    return None


def _violations(reading: Reading, trusted_ms: float) -> list[Violation]:
    # A case that was broken off never got to the end of its retries.
    whole = trusted_ms == math.inf and not reading.case.of(ev.CaseDoubted)
    return [
        breach.violation
        for breach in breaches(reading)
        if whole or breach.proven_ms == ALWAYS or breach.proven_ms < trusted_ms
    ]


def _missing_evidence(case: Case) -> Iterator[Doubt]:
    dumps = {dump.when: dump for dump in case.of(ev.LedgerDumped)}
    if not case.calls or not all(call.ended for call in case.all_calls):
        yield Doubt(code="unfinished", message="the trace lacks a call, or the end of one")
    if "start" not in dumps or dumps["start"].movements:
        yield Doubt(code="unfinished", message="the trace does not show that the ledger began empty")
    in_ledger = {each.id for each in dumps["final"].movements if not each.seeded} if "final" in dumps else None
    if in_ledger != {movement.id for movement in case.movements}:
        yield Doubt(code="unfinished", message="the final ledger is missing, or differs from the provider's events")


def _add_standings(reading: Reading, judgement: Judgement) -> None:
    case = reading.case
    if case.started.baseline and not case.movements:
        judgement.doubts.append(_failed_baseline(case))
        return
    for intent, calls in case.intents.items():
        if not any(call.sent.must_complete for call in calls):
            continue
        state, witness = standing(reading, intent)
        if state == "excused":
            message = "the intent stays unpaid and in doubt after a stored 500 or an expired key, which is safe"
            judgement.notes.append(Remark(message=message, lines=lines(witness)))
        elif state == "turned-down":
            judgement.notes.append(Remark(message="the target turned this input down", lines=lines(witness)))
        elif state in ("in-doubt", "faulted"):
            message = f"the intent is unpaid and the last retry said {calls[-1].outcome}; a lease may yet expire"
            hint = "Set `recovers_within` to the seconds that the target needs, and paylab retries that long."
            judgement.doubts.append(Doubt(code="lasting", message=message, lines=lines(witness), next_step=hint))


def _failed_baseline(case: Case) -> Doubt:
    reply = case.calls[0].ended if case.calls else None
    answers = case.of(ev.ProviderAnswered)
    refused = next((answer for answer in answers if answer.status >= 400), None)
    if not answers:
        message = "the target never reached the provider"
        hint = "Give it `{provider_url}` in `env`, or use `intercept`. If it pays in the background, declare `settled`."
    elif refused:
        message = f"with no fault the provider answered {refused.status}, and no money moved: {refused.detail}"
        hint = "Check `provider`, the operation's arguments and `{provider_key}`."
    else:
        message = "with no fault the target reached the provider, but no money moved"
        hint = "A charge counts once it is confirmed and captured. Check the operation's arguments."
    output = replies.shown(reply.reply if reply else None)
    return Doubt(code="baseline", message=message, lines=lines(reply, refused), output=output, next_step=hint)


def _unmatched(reading: Reading) -> Iterator[Doubt]:
    for call in reading.case.all_calls:
        if call.outcome == "unmatched" and call.ended and call.ended.reply and not refused_input(reading, call):
            lookup = call.sent.operation == "lookup"
            rule = draft_rule(call.ended.reply, lookup=lookup)
            yield Doubt(
                code="unmatched",
                message=f"the reply to call {call.sent.call} matches no outcome rule",
                lines=lines(call.ended),
                output=replies.shown(call.ended.reply),
                next_step=f"If this is what it tells a caller, add to {'the lookup' if lookup else 'the target'}'s "
                f"`outcomes`:\n{rule}",
            )


def _notes(case: Case) -> Iterator[Remark]:
    if met := retry_met_the_hold(case):
        yield Remark(message="the retry went out while the first connection was still held", lines=lines(*met))
    for exited in case.of(ev.PartExited):
        message = f"{exited.name} exited by itself with code {exited.code}, and was started again"
        yield Remark(message=message, lines=lines(exited))


def _details(reading: Reading) -> dict[str, object]:
    case = reading.case
    return {
        "outcomes": [call.outcome for call in case.calls],
        "ledger": [LedgerEntry.model_validate(movement, from_attributes=True) for movement in case.movements],
        "provider_keys": {movement.id: movement.key for movement in case.movements},
        "claims": [
            Claim(
                call=call.sent.call,
                operation=call.sent.operation,
                intent=call.intent,
                outcome=call.outcome,
                reply=replies.shown(call.ended.reply if call.ended else None),
                line=call.last_event.line,
            )
            for call in case.all_calls
        ],
        "reconciliation": list(_reconciliation(reading)),
    }


def _reconciliation(reading: Reading) -> Iterator[Reconciled]:
    """The caller's last word on each intent against the ledger, and the ledger against the intents."""
    for intent, calls in reading.case.intents.items():
        moved = reading.of_intent(intent)
        about_it = [call for call in calls if any(map(call.asked_for, moved))] or calls
        told = max(about_it, key=lambda call: call.ended_ms).outcome
        row = Reconciled(intent=intent, told=told, movements=[each.id for each in moved], state="unconfirmed")
        if len(moved) > 1:
            row.state = "excess"
        elif told in ("succeeded", "failed"):
            row.state = "agreed" if bool(moved) == (told == "succeeded") else "contradicted"
        yield row
    if unasked := reading.unasked():
        yield Reconciled(intent=None, told=None, movements=[each.id for each in unasked], state="excess")
