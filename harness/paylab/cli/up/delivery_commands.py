"""The commands of `paylab up` that decide when events reach the app."""

from collections.abc import Callable

from paylab.config.typo_hints import shortened
from paylab.errors import InputError
from paylab.runner.forwarding import ForwardedEvent, Forwarder
from paylab.runner.manual_lab import ManualLab

DELIVERY_USAGE = {
    "events": "List the events, and what became of each.",
    "withhold [TYPE]...": "Keep later events back: all, or those of these types.",
    "deliver [EVENT]...": "Deliver these in this order. With none, deliver all that wait and stop withholding.",
    "reorder": "Deliver all that wait, newest first, and stop withholding.",
    "drop [EVENT]...": "Never deliver these. With none, drop all that wait and stop withholding.",
    "repeat [EVENT]...": "Deliver these once more, or the newest event.",
    "wait [SECONDS]": "Wait until the app has acknowledged all that is not withheld or dropped.",
}
# The lab takes no other command meanwhile, and `--tell` gives up after 90 s.
_LONGEST_WAIT_S = 60


class DeliveryCommands:
    def __init__(self, lab: ManualLab) -> None:
        self._lab = lab
        self.verbs: dict[str, Callable[..., list[str]]] = {
            "events": self._events,
            "withhold": self._withhold,
            "deliver": lambda *words: _listed("Delivering", self._forwarder().deliver(words), ends=not words),
            "reorder": lambda: _listed("Delivering", self._forwarder().deliver((), newest_first=True), ends=True),
            "drop": lambda *words: _listed("Dropped", self._forwarder().drop(words), ends=not words),
            "repeat": lambda *words: _listed("Repeating", self._forwarder().repeat(words), ends=False),
            "wait": self._wait,
        }

    def _forwarder(self) -> Forwarder:
        if not self._lab.forwarder:
            raise InputError("This lab delivers no events. Start it as: paylab up --forward-to URL")
        return self._lab.forwarder

    def _events(self) -> list[str]:
        lines = [f"{each.name:<5}{each.status:<14}{each.type} {each.id}" for each in self._forwarder().events()]
        return lines or ["There has been no event."]

    def _withhold(self, *types: str) -> list[str]:
        self._forwarder().withhold(types)
        return [f"Withholding {', '.join(types) or 'every event'} until `deliver`, `reorder` or `drop`."]

    def _wait(self, seconds: str = "30") -> list[str]:
        if seconds not in map(str, range(_LONGEST_WAIT_S + 1)):
            raise InputError(f"`{shortened(seconds)}` should be a whole number of seconds, up to {_LONGEST_WAIT_S}.")
        if problem := self._forwarder().wait(int(seconds)):
            raise InputError(problem)
        return ["Nothing is left to deliver."]


def _listed(verb: str, events: list[ForwardedEvent], *, ends: bool) -> list[str]:
    names = ", ".join(f"{each.name} {each.type}" for each in events) or "nothing"
    return [f"{verb} {names}.{' Later events are not withheld.' * ends}"]
