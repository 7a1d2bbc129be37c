"""The rows of what becomes of sessions, subscriptions and disputes at the provider."""

from collections.abc import Iterator

from paylab.checks.findings import Finding
from paylab.reports.diagram.model import Row
from paylab.trace import events as ev
from paylab.trace.case import Case

Subject = ev.Session | ev.Subscription | ev.Dispute


def sale_rows(case: Case, finding: Finding) -> Iterator[Row]:
    """Each is numbered within its kind, and has a row whenever a step has changed it."""
    shown: dict[str, tuple[str, str]] = {}
    for dump in case.of(ev.LedgerDumped):
        for kind in ("session", "subscription", "dispute"):
            for number, subject in enumerate(getattr(dump, f"{kind}s"), 1):
                if shown.get(subject.id) != (state := _state(subject)):
                    shown[subject.id] = state
                    yield Row(dump, "provider", None, f"{kind} {number}: {state[0]}", state[1])
    blamed = {line for each in finding.violations if each.invariant == "at-most-once" for line in each.lines}
    started = [each for each in case.of(ev.ProviderSubscribed) if not each.seeded]
    for index, each in enumerate(started):
        is_extra = each.line in blamed and (index > 0 or len(started) == 1)
        detail = "not what was asked for" if is_extra else ""
        yield Row(each, "provider", None, f"subscribed to {each.price}", detail, "alarm" if is_extra else "money")


def _state(subject: Subject) -> tuple[str, str]:
    status = subject.status.replace("_", " ")
    if not isinstance(subject, ev.Subscription) or subject.status in ("canceled", "expired"):
        return status, ""
    return status, f"{subject.price}{', ends with its period' if subject.ends_at else ''}"
