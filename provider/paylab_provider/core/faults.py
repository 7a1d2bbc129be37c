"""The faults that are armed. They live in memory, so a restart disarms them."""

from dataclasses import dataclass, field

from paylab_provider.core.refusals import Reason

KINDS = (
    "error-before-commit",
    "error-after-commit",
    "rollback",
    "provider-crash",
    "hold-in-provider",
    "decline",
    "processing",
    "challenge",
    "stale-reads",
    "ignore-keys",
)
ERRORS = {
    401: (Reason.UNAUTHORIZED, "The API key was not accepted"),
    429: (Reason.RATE_LIMITED, "Too many requests; try again later"),
    500: (Reason.INTERNAL, "An internal error occurred"),
    503: (Reason.INTERNAL, "The service is unavailable"),
}


@dataclass
class Fault:
    id: str
    kind: str
    scope: str = "tagged"
    status: int = 500
    stored: bool = False
    armed: bool = True
    released: bool = False


@dataclass
class Faults:
    """Use it under the store's lock."""

    # Disarmed faults stay: a request that the tap tagged in time may still be on its way.
    _known: list[Fault] = field(default_factory=list)

    def arm(self, fault: Fault) -> None:
        self.disarm(fault.id)
        self._known.append(fault)

    def disarm(self, fault_id: str) -> None:
        for fault in self._named(fault_id):
            fault.armed = False

    def release(self, fault_id: str) -> None:
        for fault in self._named(fault_id):
            fault.released = True

    def for_tag(self, tag: str | None) -> dict[str, Fault]:
        """The faults that a request with this tag meets, by kind. Its own outranks one that is aimed at all."""
        general = [fault for fault in self._known if fault.scope == "all" and fault.armed]
        own = [fault for fault in self._named(tag)[-1:] if fault.scope == "tagged"]
        return {fault.kind: fault for fault in general + own}

    def _named(self, fault_id: str | None) -> list[Fault]:
        return [fault for fault in self._known if fault.id == fault_id]
