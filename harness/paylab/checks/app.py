"""Judges a case in which an app received webhooks, by what its storage held."""

import math
from collections.abc import Iterator
from itertools import pairwise

from paylab.checks.app_causes import APP_CAUSES, of_forgery, of_parting
from paylab.checks.findings import Comparison, Doubt, Judgement, LedgerEntry, Remark, Violation
from paylab.checks.proof import lab_gaps
from paylab.money import spell
from paylab.trace import app_events as app
from paylab.trace import events as ev
from paylab.trace.case import Case, lines
from paylab.trace.timeline import MOST_REFUSALS, Delivery, Timeline, contents, same, satisfies, shown
from paylab.trace.vocabulary import Invariant

APP_HOP = "app"
Breach = tuple[Violation, Comparison]


def judge_app(case: Case) -> Judgement:
    timeline = Timeline(case)
    judgement = Judgement(notes=list(_notes(timeline)))
    judgement.details = {
        "queries": timeline.rules.queries,
        "ledger": [LedgerEntry.model_validate(each, from_attributes=True) for each in case.of(ev.ProviderMoved)],
    }
    parting = timeline.first_parting()
    breaches = list(_forgeries_accepted(timeline))
    if parting and (doubt := _unfit_baseline(timeline, parting)):
        judgement.doubts.append(doubt)
    elif parting and _is_proven(timeline, parting):
        breaches.append(_wrong_state(timeline, parting))
    if breaches:
        # Once the state is wrong, every later reading only repeats it.
        violation, judgement.details["comparison"] = min(breaches, key=lambda breach: breach[1].step)
        judgement.violations.append(violation)
    elif last := parting or next(reversed(timeline.judged), None):
        judgement.details["comparison"] = timeline.compare(last, last.expected or {})
    if not breaches and case.of(ev.CaseFinished) and not case.of(ev.CaseDoubted):
        judgement.doubts += _missing_evidence(timeline)
        _add_coverage(timeline, judgement)
    return judgement


def _is_proven(timeline: Timeline, read: app.StateRead) -> bool:
    """After a gap in the lab, only a payment that was credited too much tells against the app."""
    trusted_ms = min((ms for ms, _ in lab_gaps(timeline.case)), default=math.inf)
    refunded = any(moved.kind == "refund" for moved in timeline.case.of(ev.ProviderMoved))
    return read.ms < trusted_ms or (timeline.has_excess(read) and not refunded)


def _wrong_state(timeline: Timeline, read: app.StateRead) -> Breach:
    comparison = timeline.compare(read, read.expected or {})
    wrong = next(field for field in comparison.fields if not field.agrees)
    what = f"has {wrong.name} {shown(wrong.stored)}, not {_any_of(wrong.expected)}"
    if wrong.name in read.several:
        what = f"has several rows for {wrong.name}"
    message = f"after step {read.step} ({comparison.label}), {read.order} {what}"
    witnesses = [each.sent for each in timeline.genuine if each.sent.order == read.order and each.sent.ms < read.ms]
    violation = _violation("expected-state", message, comparison, of_parting(timeline, read))
    violation.lines = lines(*witnesses[-1:], read)
    if ledger := read.ledger:
        paid, refunded = spell(ledger.paid, ledger.currency), spell(ledger.refunded, ledger.currency)
        violation.expected += f" (rule `{ledger.standing}`: the ledger has {paid} paid and {refunded} refunded)"
    return violation, comparison


def _forgeries_accepted(timeline: Timeline) -> Iterator[Breach]:
    for delivery in timeline.deliveries:
        if delivery.forged and (around := _around(timeline, delivery)):
            before, after = around
            held = {name: value for name, value in contents(before).items() if name in contents(after)}
            comparison = timeline.compare(after, {name: [value] for name, value in held.items()})
            for field in comparison.fields:
                field.agrees = field.name not in held or same(held[field.name], field.stored)
            if changed := [field.name for field in comparison.fields if not field.agrees]:
                how = delivery.sent.signing
                message = f"a forged delivery ({how}) changed {' and '.join(changed)} of {after.order}"
                violation = _violation("forgery-ignored", message, comparison, of_forgery(how))
                violation.lines = lines(before, delivery.sent, after)
                yield violation, comparison


def _around(timeline: Timeline, forged: Delivery) -> tuple[app.StateRead, app.StateRead] | None:
    """Two settled readings with this forgery between them, and no genuine delivery."""
    for before, after in pairwise(timeline.reads.get(forged.sent.order, [])):
        if forged.ended and before.ms <= forged.sent.ms and forged.ended.ms <= after.ms:
            mixed = any(before.ms <= each.sent.ms <= after.ms for each in timeline.genuine)
            return (before, after) if before.settled and after.settled and not mixed else None
    return None


def _violation(invariant: Invariant, message: str, comparison: Comparison, cause: str) -> Violation:
    return Violation(
        invariant=invariant,
        message=message,
        expected=", ".join(f"{field.name} {_any_of(field.expected)}" for field in comparison.fields),
        observed=", ".join(f"{field.name} {shown(field.stored)}" for field in comparison.fields),
        cause=cause,
        **APP_CAUSES[cause]._asdict(),
    )


def _any_of(values: list[object]) -> str:
    return " or ".join(map(shown, values)) or "in one row"


def _unfit_baseline(timeline: Timeline, read: app.StateRead) -> Doubt | None:
    """An app that refuses a plain payment is far likelier misconfigured than flawed."""
    unpaid = timeline.rules.expect.get("unpaid")
    untouched = contents(read) == contents(timeline.reads[read.order][0]) or (unpaid and satisfies(read.state, unpaid))
    if not (timeline.case.started.baseline and untouched and timeline.refused_for_good):
        return None
    last = timeline.refused_for_good[-1]
    return Doubt(
        code="baseline",
        message=f"with no fault the app answered {last.sent.event_type} with {_answer(last)}, and stored no payment",
        lines=lines(last.ended, read),
        next_step="Check `webhook`, and that `env` gives the app `{webhook_secret}` and `{provider_url}`.",
    )


def _missing_evidence(timeline: Timeline) -> Iterator[Doubt]:
    case = timeline.case
    if not timeline.judged:
        yield Doubt(code="unfinished", message="the app's storage was never read at a point where it can be judged")
    for order in dict.fromkeys([*(opened.order for opened in case.of(app.OrderOpened)), *timeline.reads]):
        last = next(reversed(timeline.reads.get(order, [])), None)
        since = (each for each in timeline.deliveries if last and each.sent.order == order and each.sent.ms > last.ms)
        if timeline.judged and order not in timeline.unknown_orders and (last not in timeline.judged or any(since)):
            yield Doubt(code="unfinished", message=f"the final state of {order} was not judged", lines=lines(last))
    for read in timeline.judged:
        if missing := sorted((read.expected or {}).keys() - contents(read).keys()):
            yield Doubt(code="unfinished", message=f"the snapshot lacks {', '.join(missing)}", lines=lines(read))
            break
    if case.started.baseline and timeline.judged:
        yield from _empty_baseline(timeline)
    for delivery in timeline.deliveries:
        if delivery.forged and not _forgery_proves_something(timeline, delivery):
            message = "the forgery proves nothing, since no well-signed payment was seen to work after it"
            yield Doubt(code="unsent", message=message, lines=lines(delivery.sent))
            break


def _empty_baseline(timeline: Timeline) -> Iterator[Doubt]:
    last = timeline.judged[-1]
    first = timeline.reads[last.order][0]
    if not (last.ledger and last.ledger.paid):
        yield Doubt(code="baseline", message="with no fault the order's payment was never captured", lines=lines(last))
    elif first.ledger and not first.ledger.paid and satisfies(first.state, last.expected or {}):
        yield Doubt(
            code="baseline",
            message=f"{first.order} met the rule `paid` before it was paid, so meeting it afterwards proves nothing",
            lines=lines(first),
            next_step="Start from storage in which the order is unpaid, and declare a field that a payment changes.",
        )


def _forgery_proves_something(timeline: Timeline, forged: Delivery) -> bool:
    if _around(timeline, forged) is None:
        return False
    if not timeline.case.of(app.OrderOpened):
        # A sequence has no ledger. Its handler must at least be seen to act on something that is well signed.
        return any(contents(one) != contents(next_) for own in timeline.reads.values() for one, next_ in pairwise(own))
    delivered_ms = timeline.delivered_ms.get(forged.sent.event, math.inf)
    later = (read for read in timeline.judged if read.order == forged.sent.order and read.ms >= delivered_ms)
    return any(read.ledger and read.ledger.paid for read in later)


def _add_coverage(timeline: Timeline, judgement: Judgement) -> None:
    case = timeline.case
    if any(delivery.sent.together for delivery in timeline.deliveries):
        judgement.details["tries"] = tries = _tries_that_overlapped(timeline)
        if not tries:
            judgement.doubts.append(Doubt(code="unfired", message="the tap never saw two deliveries open at once"))
    elif timeline.unknown_orders:
        judgement.details["skipped_because"] = f"the app has no row for {timeline.unknown_orders[0]}"
    for failing, restored in zip(case.of(app.WritesFailing), case.of(app.WritesRestored), strict=False):
        during = [each for each in timeline.genuine if failing.ms <= each.sent.ms <= restored.ms]
        hopeless = {each.sent.event for each in timeline.refused_for_good}
        if all(each.acknowledged or each.sent.event in hopeless for each in during):
            tables = ", ".join(failing.tables)
            judgement.details["skipped_because"] = f"no delivery was seen to fail while writes to {tables} did"


def _tries_that_overlapped(timeline: Timeline) -> int:
    steps = timeline.case.of(app.StepBegan)
    seen = (each for each in timeline.case.exchanges.values() if each.request.hop == APP_HOP)
    spans = sorted((each.passed.ms, each.answered.ms) for each in seen if each.passed and each.answered)
    tries = set()
    for (_, answered_ms), (passed_ms, _) in pairwise(spans):
        sent = [each.sent for each in timeline.deliveries if each.sent.ms <= passed_ms][-1:]
        if passed_ms < answered_ms and sent and sent[0].together and sent[0].order not in timeline.unknown_orders:
            tries.add(next((step.try_number for step in reversed(steps) if step.ms <= passed_ms), None))
    return len(tries)


def _notes(timeline: Timeline) -> Iterator[Remark]:
    for delivery in {each.sent.event_type: each for each in timeline.refused_for_good}.values():
        what = f"{delivery.sent.event_type} was refused {MOST_REFUSALS} times ({_answer(delivery)})"
        yield Remark(message=f"{what}, and counts as delivered", lines=lines(delivery.ended))
    if timeline.unknown_orders:
        yield Remark(message=f"the app seems to have no row for {timeline.unknown_orders[0]}, so it was not judged")
    for exited in timeline.case.of(ev.PartExited):
        message = f"the app exited by itself with code {exited.code}, and was started again"
        yield Remark(message=message, lines=lines(exited))


def _answer(delivery: Delivery) -> str:
    return str(delivery.ended.status) if delivery.ended and delivery.ended.status else "no reply"
