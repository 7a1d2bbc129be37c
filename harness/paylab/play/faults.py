"""Arms faults: Toxiproxy lanes for the damage, tap rules for the aim, and the provider for its own errors."""

from dataclasses import asdict, dataclass, field
from typing import Any, get_args

from paylab.clients.toxics import Lane, Toxic
from paylab.config.scenario import Fault
from paylab.errors import TargetError
from paylab.play.lab import DRAIN_TIMEOUT_S, Lab
from paylab.play.waiting import polls
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.vocabulary import ProviderFault

# "The whole call" must end somewhere, or a target that retries for ever would never get through.
WHOLE_CALL_ATTEMPTS = 12
# Longer than any case. Deleting the toxic lets the bytes go.
_HOLD = {"latency": 3_600_000}
# These say how the provider is, whichever request meets them.
CONDITIONS = frozenset({"decline", "processing", "stale-reads", "ignore-keys"})


@dataclass(frozen=True)
class RequestFilter:
    """Which requests a fault takes."""

    hop: str = "provider"
    method: str | None = None
    path: str | None = None
    nth: int = 1


@dataclass
class Armed:
    id: str
    fault: Fault
    lane: Lane | None
    has_rule: bool
    # The toxic whose removal ends the hold.
    holding_toxic: str | None = None
    released: bool = False
    disarmed: bool = False


@dataclass
class Faults:
    lab: Lab
    armed: list[Armed] = field(default_factory=list)

    def arm(self, fault: Fault, aim: RequestFilter, while_held: list[str] | None = None) -> Armed:
        """With `while_held`, the verbs that must happen meanwhile, it takes one request and holds it until released."""
        fault_id, waits = f"f{len(self.armed) + 1}", while_held is not None
        toxics = _toxics(fault, waits)
        by_provider = fault.kind in get_args(ProviderFault)
        # A provider that is down is down for requests that go round the proxy too.
        everywhere = fault.kind in CONDITIONS or (by_provider and fault.request == "any" and fault.attempts == "call")
        lane = self.lab.lane(aim.hop, toxics) if toxics else None
        armed = Armed(fault_id, fault, lane, has_rule=not everywhere)
        if toxics and (waits or fault.kind == "late-commit"):
            armed.holding_toxic = toxics[0].type
        selector: dict[str, Any] = {"scope": "all"}
        if by_provider:
            self._tell_provider(armed)
        if armed.has_rule:
            attempts = 1 if waits else WHOLE_CALL_ATTEMPTS if fault.attempts == "call" else fault.attempts
            selector = asdict(aim) | {"attempts": attempts, "and_later": fault.and_later}
            self.lab.proxy.call("PUT", f"/rules/{fault_id}", selector | {"lane": lane and lane.listen})
        self.armed.append(armed)
        self.lab.recorder.record(
            ev.FaultArmed(
                fault=fault_id,
                kind=fault.kind,
                selector=selector,
                toxics=lane.toxics if lane else [],
                status=fault.status if fault.kind == "error-before-commit" else None,
                while_held=while_held or [],
                if_unsent=fault.if_unsent,
            )
        )
        return armed

    def arm_without_proxy(self, fault: Fault) -> Armed:
        """For a fault that the driver carries out."""
        armed = Armed(f"f{len(self.armed) + 1}", fault, None, has_rule=False, disarmed=True)
        self.armed.append(armed)
        self.lab.recorder.record(ev.FaultArmed(fault=armed.id, kind=fault.kind))
        return armed

    def disarm(self, armed: Armed) -> None:
        """Later requests take the clean lane. One that is held stays held."""
        if armed.disarmed:
            return
        armed.disarmed = True
        if armed.has_rule:
            matched = self.lab.proxy.call("DELETE", f"/rules/{armed.id}")["matched"]
        else:
            del self.lab.provider_faults[armed.id]
            matched = self.lab.ask_provider("DELETE", f"/faults/{armed.id}")["matched"]
        self.lab.recorder.record(ev.FaultDisarmed(fault=armed.id, matched=matched))

    def release(self, armed: Armed) -> None:
        in_provider = armed.fault.kind == "hold-in-provider"
        if armed.released or not (armed.holding_toxic or in_provider):
            return
        armed.released = True
        # Recorded first, because what it lets through must be stamped after it.
        self.lab.recorder.record(ev.FaultReleased(fault=armed.id))
        if armed.lane and armed.holding_toxic:
            armed.lane.remove(armed.holding_toxic)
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
        held = {armed.id for armed in self.armed if armed.holding_toxic and not armed.released}
        if not held:
            self.lab.drain()
            return
        for _ in polls(DRAIN_TIMEOUT_S):
            self.lab.sync()
            if all(
                seen.ended or seen.request.fault in held for seen in Case(self.lab.recorder.events).provider_exchanges
            ):
                return
        raise TargetError(f"the target still had requests open after {DRAIN_TIMEOUT_S} s")

    def taken(self, armed: Armed) -> list[str]:
        """The requests that it has taken, as of the last sync."""
        return [event.request for event in self.lab.recorder.of(ev.TapRequest) if event.fault == armed.id]

    def is_holding(self, armed: Armed) -> bool:
        """Whether a request has got as far as the fault stops it, as of the last sync."""
        taken = self.taken(armed)
        if armed.fault.kind == "hold-in-provider":
            return any(event.fault == armed.id for event in self.lab.recorder.of(ev.ProviderFaulted))
        if armed.fault.kind.endswith("-request"):
            return bool(taken)
        return any(event.request in taken for event in self.lab.recorder.of(ev.TapAnswered))

    def _tell_provider(self, armed: Armed) -> None:
        fault, scope = armed.fault, "tagged" if armed.has_rule else "all"
        settings = {"kind": fault.kind, "scope": scope, "status": fault.status, "stored": fault.stored}
        self.lab.ask_provider("PUT", f"/faults/{armed.id}", settings)
        self.lab.provider_faults[armed.id] = settings
        self.lab.expects_crash |= fault.kind == "provider-crash"


def _toxics(fault: Fault, waits: bool) -> list[Toxic]:
    # With 0, Toxiproxy swallows bytes until the toxic is removed, and closes then.
    silence = {"timeout": 0 if waits else fault.hold_ms}
    table = {
        "lose-request": [Toxic("timeout", "upstream", silence)],
        "lose-response": [Toxic("timeout", "downstream", silence)],
        "lose-reply": [Toxic("timeout", "downstream", silence)],
        "reset-request": [Toxic("reset_peer", "upstream", {"timeout": 0})],
        "reset-response": [Toxic("reset_peer", "downstream", {"timeout": 0})],
        "cut-response": [Toxic("limit_data", "downstream", {"bytes": fault.keep_bytes})],
        "hold-request": [Toxic("latency", "upstream", _HOLD)],
        "hold-response": [Toxic("latency", "downstream", _HOLD)],
        "late-commit": [Toxic("latency", "upstream", _HOLD), Toxic("timeout", "downstream", silence)],
    }
    return table.get(fault.kind, [])
