"""The lines that `paylab up` prints as things happen."""

from paylab.money import spell
from paylab.reports.phrases import plural
from paylab.reports.terminal import coloured, printable
from paylab.runner.forwarding import Delivery, Withheld
from paylab.trace import events as ev

_ENDINGS = {"closed": "connection closed", "reset": "connection reset", "abandoned": "the caller left"}
_REPEATS = {"retry": " (retry)", "duplicate": " (duplicate)"}
_ACTORS = {"buyer": "by the buyer", "timer": "by the clock"}


class LiveLog:
    def __init__(self) -> None:
        self._fault_kinds: dict[str, str] = {}
        self._tapped: set[str] = set()
        self._moved: list[str] = []

    def line(self, event: ev.Event | Delivery | Withheld) -> str | None:
        if not (words := self._words(event)):
            return None
        subject, text, colour = words
        return f"{event.utc[11:23]}  {subject:<7} {coloured(printable(text), colour) if colour else printable(text)}"

    def _words(self, event: ev.Event | Delivery | Withheld) -> tuple[str, str, str] | None:
        match event:
            case ev.FaultArmed():
                self._fault_kinds[event.fault] = event.kind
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
