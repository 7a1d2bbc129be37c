"""The lines that `paylab up` prints as things happen."""

import math
from datetime import datetime, timedelta

from paylab.money import spell
from paylab.reports.phrases import plural
from paylab.reports.terminal import coloured, printable
from paylab.runner.forwarding import Delivery, Withheld
from paylab.runner.manual_database import ManualDatabase, unread_words
from paylab.trace import events as ev
from paylab.trace.database_events import DatabaseUnfollowed, Statement
from paylab.trace.vocabulary import DATABASE_HOP

_ENDINGS = {"closed": "connection closed", "reset": "connection reset", "abandoned": "the caller left"}
_REPEATS = {"retry": " (retry)", "duplicate": " (duplicate)"}
_ACTORS = {"buyer": "by the buyer", "timer": "by the clock"}
_OUTCOMES = {"rolled-back": "rolled back", "not-run": "not run", "unanswered": "no answer"}


def log_order(event: ev.Event | Delivery | Withheld) -> tuple[datetime, bool]:
    """A statement is stamped as it was sent, and is shown as it ends, after what a fault did to it."""
    elapsed_ms = math.ceil(event.elapsed_ms) if isinstance(event, Statement) else 0
    return datetime.fromisoformat(event.utc) + timedelta(milliseconds=elapsed_ms), isinstance(event, Statement)


class LiveLog:
    def __init__(self, database: ManualDatabase | None = None) -> None:
        self._database = database
        self._fault_kinds: dict[str, str] = {}
        self._tapped: set[str] = set()
        self._moved: list[str] = []

    def line(self, event: ev.Event | Delivery | Withheld) -> str | None:
        if not (words := self._words(event)):
            return None
        subject, text, colour = words
        time = log_order(event)[0].time().isoformat("milliseconds")
        return f"{time}  {subject:<7} {coloured(printable(text), colour) if colour else printable(text)}"

    def _words(self, event: ev.Event | Delivery | Withheld) -> tuple[str, str, str] | None:
        match event:
            case ev.FaultArmed():
                self._fault_kinds[event.fault] = event.kind
            case ev.TapRequest() if self._database and event.hop == DATABASE_HOP:
                sql = self._database.unanswered_sql(event.request) or "a statement"
                return event.request, f"{sql}, taken by {event.fault} {self._fault_kinds[event.fault or '']}", "yellow"
            case Statement():
                text = f"{event.sql} -> {_outcome(event)}{f' ({event.request})' if event.request else ''}"
                return f"db{event.connection}", text, "" if event.outcome == "ok" else "yellow"
            case DatabaseUnfollowed():
                return "proxy", unread_words(event), "red"
            case ev.TapRequest():
                self._tapped.add(event.request)
                taken = f", taken by {event.fault} {self._fault_kinds[event.fault]}" if event.fault else ""
                return event.request, f"{event.method} {event.path} ({_key(event.key)}){taken}", "yellow" * bool(taken)
            case ev.ProviderReceived() if event.request not in self._tapped:
                return event.request, f"{event.method} {event.path} ({_key(event.key)}), not through the proxy", ""
            case ev.ProviderAnswered():
                detail = f": {event.detail}" if event.detail else ""
                return event.request, f"the provider answered {event.status} {event.result}{detail}", ""
            case ev.TapEnded() if event.how != "delivered":
                part = f"after {plural(event.delivered_bytes, 'byte')}" if event.delivered_bytes else "with no answer"
                return event.request, f"{_ENDINGS[event.how]} {part}", "yellow"
            case ev.ProviderFaulted():
                return event.request or "", f"{event.fault} {self._fault_kinds[event.fault]} took effect", "yellow"
            case ev.TapRefused():
                return "proxy", f"refused a request: {event.detail}", "red"
            case ev.ProviderMoved():
                self._moved.append(event.kind)
                total = ", ".join(plural(self._moved.count(kind), kind) for kind in ("charge", "refund"))
                return "ledger", f"{movement_words(event)}; now {total}", "green"
            case Withheld():
                return event.name, f"{event.type} {event.id} is withheld", "yellow"
            case Delivery():
                text = f"{event.type} {event.id}{_REPEATS.get(event.why, '')}: {event.outcome}{_next_try(event)}"
                return event.name, text, "" if event.acknowledged else "red"
        return None


def _outcome(statement: Statement) -> str:
    if statement.error:
        return f"failed with {statement.error}"
    return _OUTCOMES.get(statement.outcome) or ("ok" if statement.rows is None else plural(statement.rows, "row"))


def _next_try(delivery: Delivery) -> str:
    if delivery.acknowledged:
        return ""
    if delivery.retry_in_s is None:
        return f"; no more tries, unless you type `repeat {delivery.name}`"
    return f"; next try in {delivery.retry_in_s} s"


def movement_words(movement: ev.Movement) -> str:
    by_the_lab = "seeded" if movement.kind == "charge" else "by hand"
    origin = _ACTORS.get(movement.caused_by or "", by_the_lab) if movement.seeded else _key(movement.key)
    return f"{movement.id} {movement.kind} {spell(movement.amount, movement.currency)} ({origin})"


def _key(key: str | None) -> str:
    return "no key" if key is None else f"key {key}"
