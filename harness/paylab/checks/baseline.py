"""A baseline must show the target working. Where it does not, the config is a likelier cause than a flaw."""

from collections.abc import Iterator

from paylab.checks.findings import Doubt
from paylab.checks.rules import Rules
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace import replies
from paylab.trace.case import Case, lines
from paylab.trace.timeline import Timeline, contents, satisfies


def not_working(case: Case, rules: Rules) -> Doubt | None:
    """With such a doubt, only money that moved is held against the target."""
    if not case.started.baseline:
        return None
    if case.calls and not case.movements:
        return _moved_nothing(case)
    timeline = case.view(Timeline)
    if not (read := timeline.first_mismatch()):
        return None
    unpaid = timeline.rules.expect.get("unpaid")
    untouched = contents(read) == contents(timeline.reads[read.order][0])
    if timeline.refused_for_good and (untouched or (unpaid and satisfies(read.state, unpaid))):
        last = timeline.refused_for_good[-1]
        return Doubt(
            code="baseline",
            message=f"with no fault the app answered {last.sent.event_type} with {last.answer}, and stored no payment",
            lines=lines(last.ended, read),
            next_step="Check `webhook`, and that `env` gives the app `{webhook_secret}` and `{provider_url}`.",
        )
    return _stored_nothing(timeline, read) if untouched and rules.has("nothing-stored") else None


def proves_nothing(timeline: Timeline) -> Iterator[Doubt]:
    """Where the storage was as expected."""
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


def _stored_nothing(timeline: Timeline, read: oe.StateRead) -> Doubt:
    sent = ", ".join(dict.fromkeys(each.sent.event_type for each in timeline.genuine))
    hint = "Check that `{webhook_secret}`, `metadata` and `database` reach it. If it makes its own orders, declare "
    hint += "`checkout`."
    if timeline.calls_for(read.order):
        stored_as = timeline.opened[read.order].stored_as
        hint = f"Check `database`, and that the queries find the order by `:order`, which was {stored_as}."
    return Doubt(
        code="baseline",
        message=f"with no fault the target stored nothing for {read.order}{f', after {sent}' if sent else ''}",
        lines=lines(read),
        next_step=f"{hint} If it stores after its reply, declare `settled`.",
    )


def _moved_nothing(case: Case) -> Doubt:
    reply = case.calls[0].ended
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
