"""Arms faults: Toxiproxy lanes for the damage, tap rules to pick the requests, and the provider for its own errors."""

from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from typing import Any

from paylab.clients.toxics import Lane, Toxic
from paylab.config.fault import Fault
from paylab.errors import TargetError
from paylab.faults.table import toxic_attributes
from paylab.play.lab import DRAIN_TIMEOUT_S, STILL_OPEN, Lab
from paylab.play.waiting import polls
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.vocabulary import DATABASE_HOP, PROVIDER_HOP

# "The whole call" must end somewhere, or a target that retries for ever would never get through.
WHOLE_CALL_ATTEMPTS = 12


@dataclass(frozen=True)
class RequestFilter:
    """Which requests a fault takes."""

    hop: str = PROVIDER_HOP
    method: str | None = None
    path: str | None = None
    nth: int = 1


@dataclass(frozen=True)
class StatementFilter:
    """Which statements a fault takes."""

    sql: str | None = None
    after: str | None = None
    nth: int = 1
    at: str = "start"
    hop: str = DATABASE_HOP


@dataclass(eq=False)
class Armed:
    id: str
    fault: Fault
    lane: Lane | None = None
    has_rule: bool = False
    # Whether it keeps what it has taken until it is released.
    holds: bool = False
    disarmed: bool = False
    # On a hop of an agent, where the harness carries it out: how many messages it may take, and has taken.
    attempts: int = 0
    taken: int = 0
    released: Future[None] = field(default_factory=Future)


@dataclass
class Faults:
    lab: Lab
    armed: list[Armed] = field(default_factory=list)
    _resolved: int = 0

    @property
    def any_armed(self) -> bool:
        return any(not each.disarmed for each in self.armed)

    def arm(self, fault: Fault, taken: RequestFilter | StatementFilter) -> Armed:
        kind, by_provider = fault.type, fault.type.stops == "provider"
        # A provider that is down is down for requests that go round the proxy too.
        everywhere = kind.is_condition or (by_provider and fault.request == "any" and fault.attempts == "call")
        armed = Armed(
            f"f{len(self.armed) + 1}", fault, has_rule=not everywhere, holds=fault.waits or kind.outlasts_step
        )
        if by_provider:
            self._tell_provider(armed)
        else:
            armed.lane = self.lab.lane(taken.hop, _toxics(fault))
        selector: dict[str, Any] = {"scope": "all"}
        if armed.has_rule:
            attempts = 1 if fault.waits else WHOLE_CALL_ATTEMPTS if fault.attempts == "call" else fault.attempts
            own = {"raises": kind.raises} if taken.hop == DATABASE_HOP else {"and_later": fault.and_later}
            selector = asdict(taken) | {"attempts": attempts} | own
            self.lab.proxy.call("PUT", f"/rules/{armed.id}", selector | {"lane": armed.lane and armed.lane.listen})
        self.armed.append(armed)
        self.lab.recorder.record(
            ev.FaultArmed(
                fault=armed.id,
                kind=fault.kind,
                selector=selector,
                toxics=armed.lane.toxics if armed.lane else [],
                status=fault.status if "status" in kind.settings else None,
                while_held=[step.verb for step in fault.held_steps],
                if_unsent=fault.if_unsent,
            )
        )
        return armed

    def arm_without_proxy(self, fault: Fault) -> Armed:
        """For a fault that the driver carries out."""
        armed = Armed(f"f{len(self.armed) + 1}", fault, disarmed=True)
        self.armed.append(armed)
        self.lab.recorder.record(ev.FaultArmed(fault=armed.id, kind=fault.kind))
        return armed

    def arm_in_harness(self, fault: Fault) -> Armed:
        attempts = WHOLE_CALL_ATTEMPTS if fault.attempts == "call" else fault.attempts
        attempts = attempts if fault.on_hop == "model" and not fault.waits else 1
        self.armed.append(
            armed := Armed(f"f{len(self.armed) + 1}", fault, holds=bool(fault.held_steps), attempts=attempts)
        )
        # Then a waiter that is cancelled cannot cancel it.
        armed.released.set_running_or_notify_cancel()
        steps = [step.verb for step in fault.held_steps]
        self.lab.recorder.record(
            ev.FaultArmed(fault=armed.id, kind=fault.kind, while_held=steps, if_unsent=fault.if_unsent)
        )
        return armed

    def disarm(self, armed: Armed) -> None:
        """Later requests take the clean lane. One that is held stays held."""
        if armed.disarmed:
            return
        armed.disarmed = True
        if armed.attempts:
            matched = armed.taken
        elif armed.has_rule:
            matched = self.lab.proxy.call("DELETE", f"/rules/{armed.id}")["matched"]
        else:
            self.lab.provider_faults.pop(armed.id, None)
            matched = self.lab.ask_provider("DELETE", f"/faults/{armed.id}")["matched"]
        self.lab.recorder.record(ev.FaultDisarmed(fault=armed.id, matched=matched))

    def release(self, armed: Armed) -> None:
        if not armed.holds:
            return
        armed.holds = False
        # Recorded first, because what it lets through must be stamped after it.
        self.lab.recorder.record(ev.FaultReleased(fault=armed.id))
        if armed.attempts:
            armed.released.set_result(None)
        elif armed.lane:
            armed.lane.remove(armed.fault.type.toxics[0][0])
        else:
            self.lab.ask_provider("POST", f"/faults/{armed.id}/release")

    def release_all(self) -> None:
        for armed in self.armed:
            self.release(armed)

    def end_all(self) -> None:
        for armed in self.armed:
            self.disarm(armed)
        self.release_all()

    def drain_unheld(self) -> None:
        """Wait for open requests to end, but not for a late commit, which ends only once it is released."""
        held = {armed.id for armed in self.armed if armed.holds}
        if not held:
            self.lab.drain()
            return
        for _ in polls(DRAIN_TIMEOUT_S):
            self.lab.sync()
            if all(
                seen.ended or seen.request.fault in held for seen in Case(self.lab.recorder.events).provider_exchanges
            ):
                return
        raise TargetError(STILL_OPEN)

    def taken(self, armed: Armed) -> list[str]:
        """The requests that it has taken, as of the last sync."""
        return [event.request for event in self.lab.recorder.of(ev.TapRequest) if event.fault == armed.id]

    def is_holding(self, armed: Armed) -> bool:
        """Whether a request has got as far as the fault stops it, as of the last sync."""
        if armed.attempts:
            return armed.taken > 0
        taken, stops = self.taken(armed), armed.fault.type.stops
        if stops == "provider":
            return any(event.fault == armed.id for event in self.lab.recorder.of(ev.ProviderFaulted))
        if stops == "request":
            return bool(taken)
        # A target that hangs up with no answer must not leave the lab waiting for one.
        ends: list[ev.TapAnswered | ev.TapUnreachable] = [
            *self.lab.recorder.of(ev.TapAnswered),
            *self.lab.recorder.of(ev.TapUnreachable),
        ]
        return any(event.request in taken for event in ends)

    @property
    def left_processing(self) -> bool:
        """Whether a fault has left a payment undecided since the last `resolve`, as of the last sync."""
        return self._times_processing() > self._resolved

    def resolve(self, outcome: str) -> None:
        if self._undecided():
            self.lab.sync()
        self.take_as_resolved()
        self.lab.ask_provider("POST", "/resolve", {"outcome": outcome})
        # Only a buyer to whom the target has shown the challenge could pass it, and the lab cannot know that.
        if any(each.fault.kind == "challenge" for each in self.armed):
            for payment in (each for each in self.lab.ledger().payments if each.state == "challenged"):
                self.lab.ask_provider("POST", f"/payments/{payment.id}/change", {"change": "fail_challenge"})

    def take_as_resolved(self) -> None:
        self._resolved = self._times_processing()

    def _times_processing(self) -> int:
        faults = self._undecided()
        return sum(event.fault in faults for event in self.lab.recorder.of(ev.ProviderFaulted))

    def _undecided(self) -> set[str]:
        """The faults that leave a payment so."""
        return {each.id for each in self.armed if each.fault.kind in ("processing", "challenge")}

    def _tell_provider(self, armed: Armed) -> None:
        fault, scope = armed.fault, "tagged" if armed.has_rule else "all"
        settings = {"kind": fault.kind, "scope": scope, "status": fault.status, "stored": fault.stored}
        self.lab.ask_provider("PUT", f"/faults/{armed.id}", settings)
        if fault.type.crashes:
            self.lab.expects_crash = True
        else:
            self.lab.provider_faults[armed.id] = settings


def _toxics(fault: Fault) -> list[Toxic]:
    sizes = {"silence_ms": 0 if fault.waits else fault.hold_ms, "keep_bytes": fault.keep_bytes}
    return [Toxic(name, stream, toxic_attributes(name, **sizes)) for name, stream in fault.type.toxics]
