"""The faults that the explorer places on a tool's calls and requests."""

from typing import Any, NamedTuple


class Move(NamedTuple):
    # Completes "POST /charges ...", or "Call 1 ...".
    words: str
    # The fault as a scenario has it, but for its aim.
    fault: dict[str, Any]
    # A read changes nothing at the provider, so what happens to it before or after "commit" comes to the same.
    on_reads: bool = False
    # A near twin of a common fault. These go last in their depth.
    rare: bool = False
    # A step that follows the call.
    then: str | None = None

    @property
    def while_held(self) -> list[str]:
        steps: list[str] = self.fault.get("while_held", [])
        return steps


def _held(kind: str, verb: str) -> dict[str, Any]:
    return {"kind": kind, "while_held": [verb]}


ON_REQUESTS = {
    "lose-request": Move("is lost", {"kind": "lose-request"}),
    "lose-response": Move("loses its response", {"kind": "lose-response"}, on_reads=True),
    "reset-request": Move("is reset before it arrives", {"kind": "reset-request"}, rare=True),
    "reset-response": Move("is reset after it arrives", {"kind": "reset-response"}, on_reads=True, rare=True),
    "cut-response": Move("gets a part of its response", {"kind": "cut-response"}, on_reads=True, rare=True),
    "late-commit": Move("arrives after the call has ended", {"kind": "late-commit"}, rare=True, then="release"),
    "last-commit": Move("arrives after all retries", {"kind": "late-commit"}),
    "error-before": Move("gets a 500 and does nothing", {"kind": "error-before-commit"}, on_reads=True),
    "error-after": Move("does its work and gets a 500", {"kind": "error-after-commit"}),
    "kill-before": Move("is lost as the tool is killed", _held("lose-request", "kill")),
    "kill-during": Move("arrives after the tool is killed", _held("hold-request", "kill"), rare=True),
    "kill-after": Move("arrives, and then the tool is killed", _held("lose-response", "kill"), on_reads=True),
    "overlap-before": Move("is held while a second call comes", _held("hold-request", "call"), on_reads=True),
    "overlap-inside": Move(
        "is being worked on while a second call comes", _held("hold-in-provider", "call"), rare=True
    ),
    # A read that is answered before the second call and heard after it is stale, so both holds count for reads.
    "overlap-after": Move(
        "has its response held while a second call comes", _held("hold-response", "call"), on_reads=True, rare=True
    ),
    "cancel-before": Move("is held while the call is cancelled", _held("hold-request", "cancel"), rare=True),
    "cancel-after": Move(
        "has its response held while the call is cancelled", _held("hold-response", "cancel"), on_reads=True, rare=True
    ),
}

ON_CALLS = {
    "lose-reply": Move("loses its reply", {"kind": "lose-reply"}, rare=True),
    "restart": Move("is followed by a kill and a restart", {}, then="restart"),
}

MOVES = ON_REQUESTS | ON_CALLS
