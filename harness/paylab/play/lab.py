"""The provider and the proxy of one case, and the copying of what they witness into the trace."""

import itertools
import tempfile
import time
from collections.abc import Callable, Container, Sequence
from typing import Any, Literal, TypeVar

from paylab.clients.control import Control
from paylab.clients.toxics import Lane, Toxic
from paylab.config.launch import DEFAULT_DIALECT
from paylab.config.target import Target
from paylab.errors import ControlRefused, InputError, LabError, TargetError
from paylab.play.dialect import Dialect
from paylab.play.excerpts import last_lines
from paylab.play.waiting import polls
from paylab.stages import intercept
from paylab.stages.base import Address, Part, Stage, check_disk
from paylab.trace import events as ev
from paylab.trace.database_events import Statement, StatementKey
from paylab.trace.registry import parse_event
from paylab.trace.vocabulary import DATABASE_HOP, PROVIDER_HOP
from paylab.trace.writer import Recorder

T = TypeVar("T")

# Generous, since the first start of a run may import Python packages on a busy machine.
READY_TIMEOUT_S = 60
# The longest hold that a scenario may ask for, and then some.
DRAIN_TIMEOUT_S = 70
STILL_OPEN = f"the target still had requests open after {DRAIN_TIMEOUT_S} s"
_LONG_POLL_S = 0.25
_CRASH_TIMEOUT_S = 5


class Lab:
    """Used by one thread. Raises LabError when either service fails."""

    def __init__(self, stage: Stage, recorder: Recorder) -> None:
        self.stage, self.recorder = stage, recorder
        # Set while a fault is about to crash the provider, which is then started again.
        self.expects_crash = False
        # The provider forgets its faults when it restarts.
        self.provider_faults: dict[str, dict[str, Any]] = {}
        # The statements that the target sends by itself, as its baseline showed.
        self.background: Container[StatementKey] = ()
        # The latest of each name, and whether it is cut off from the network.
        self.parts: dict[str, tuple[Part, bool | None]] = {}
        self._far_sides: dict[str, str] = {}
        self._lane_numbers = itertools.count(1)
        self._controls: list[Control] = []
        # On a warm stage: the requests of earlier cases, which may yet end in this one, and how many effects they had.
        self._earlier_requests: set[str] = set()
        self._requests: set[str] = set()
        self.earlier_effects = 0

    def start_for(self, target: Target) -> None:
        """It records nothing, so it may come before its case has begun."""
        self.start()
        try:
            self.await_ready(target.provider, target.https_hosts, api_version=target.api_version, events=target.events)
        except ControlRefused as refusal:
            raise InputError(f"{target.name}: `provider: {target.provider}` is refused. {refusal.reason}.") from refusal
        self.dialect.check(target)
        if target.stubbed:
            self.proxy.call("PUT", "/stubs", {host: stub.model_dump() for host, stub in target.stubbed.items()})

    def start(self) -> None:
        self.parts = {part.name: (part, None) for part in self.stage.start()}
        self.provider = Control("provider", self.stage.provider_control, self.stage.token)
        self.proxy = Control("proxy", self.stage.proxy_control, self.stage.token)
        # The proxy holds an early health check until it is ready, and by then the provider seldom needs asking twice.
        self._controls = [self.proxy, self.provider]

    def await_ready(
        self, dialect: str = DEFAULT_DIALECT, intercepted_hosts: Sequence[str] = (), **endpoint: object
    ) -> None:
        """`endpoint` has the settings of the target's webhook endpoint."""
        for control in self._controls:
            self._await_healthy(control)
        # Only the dialect knows what its keys, secrets and test values look like.
        settings = {name: value for name, value in endpoint.items() if value}
        chosen = self.provider.call("PUT", "/dialect", {"name": dialect, **settings})
        self.dialect = Dialect.model_validate(chosen)
        self.proxy.call("PUT", "/requests", chosen["requests"])
        self.keys: dict[int, str] = {tenant: chosen["keys"][f"tenant-{tenant}"] for tenant in (1, 2)}
        self.payment_methods: dict[int, str] = dict(enumerate(chosen["payment_methods"], 1))
        self.new_webhook_secret: str = chosen["webhook_secret"]
        self._open_clean_lane(PROVIDER_HOP, self.proxy.call("GET", "/hops/provider"))
        if intercepted_hosts:
            issued = intercept.issue(tuple(intercepted_hosts))
            self.proxy.call("PUT", "/tls", {"certificate": issued.certificate, "key": issued.key})

    def restore(self, clock_behind_s: int) -> None:
        """For the next case on a warm stage. What the witnesses saw in between is no case's."""
        self._requests |= {each["request"] for each in self.proxy.new_events() if each.get("request")}
        self._earlier_requests = set(self._requests)
        self.provider.call("POST", "/checkpoint/restore", {"behind_s": clock_behind_s})
        self.provider.reread_events()
        self.expects_crash, self.provider_faults = False, {}

    def begin_case(self) -> None:
        """Record the parts that the case finds running, and that their ledger is empty."""
        for part, isolated in list(self.parts.values()):
            self.record_part(part, isolated)
        if (dump := self.recorder.record(self.ledger("start"))).movements or dump.payments:
            raise LabError("The provider's ledger was not empty at the start of the case.")

    def record_part(self, part: Part, isolated: bool | None = None) -> None:
        self.parts[part.name] = (part, isolated)
        self.recorder.record(ev.PartStarted(name=part.name, id=part.id, image=part.image, isolated=isolated))

    def open_hop(self, name: str, upstream: Address) -> Address:
        """Where to connect in order to reach `upstream` through the proxy."""
        hop = self.proxy.call("PUT", f"/hops/{name}", {"upstream": str(upstream)})
        if name not in self._far_sides:
            self._open_clean_lane(name, hop)
        return Address(self.proxy.address.host, hop["port"])

    def open_database_hop(self, settings: dict[str, Any]) -> None:
        """It has no clean lane, since only a statement that a fault takes goes through Toxiproxy."""
        self._far_sides[DATABASE_HOP] = self.proxy.call("PUT", "/database", settings)["far"]

    def lane(self, hop: str, toxics: Sequence[Toxic] = ()) -> Lane:
        return Lane(self.proxy, f"{hop}-{next(self._lane_numbers)}", self._far_sides[hop], toxics)

    def ask_provider(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self._across_a_crash(lambda: self.provider.call(method, path, body, **query))

    def sync(self, wait_s: float = 0) -> None:
        """Record what tap and provider have seen since the last time. Waits that long for news from the tap."""
        self._record(self.proxy.new_events(wait_s) + self._across_a_crash(self.provider.new_events))

    def _record(self, witnessed: list[dict[str, Any]]) -> None:
        self._requests |= {each["request"] for each in witnessed if each.get("request")}
        witnessed = [each for each in witnessed if each.get("request") not in self._earlier_requests]
        for fields in sorted(witnessed, key=lambda fields: fields["clock_ns"]):
            if isinstance(event := parse_event(fields), Statement):
                event.is_background = event.key in self.background
            event = self.recorder.record(event, fields["clock_ns"])
            if isinstance(event, ev.TapBroken):
                raise LabError(f"The proxy broke, so your target was not judged: {event.detail}")

    def dump(self, *, recorded: bool = True) -> ev.LedgerDumped:
        """A sync, with the ledger as it was at the provider's last event."""
        tapped = self.proxy.new_events()
        answer = self._across_a_crash(lambda: self.provider.with_new_events("/ledger", clock=1))
        self._record(tapped + answer.pop("events"))
        self.last_webhook_seq: int = answer["last_webhook_seq"]
        dump = ev.LedgerDumped(when="step", **answer)
        return self.recorder.record(dump) if recorded else dump

    def final_dump(self) -> ev.LedgerDumped:
        """The sync comes afterwards, so that it shows a movement which this ledger has just missed."""
        dump = self.ledger("final")
        self.sync()
        return self.recorder.record(dump)

    def ledger(self, when: Literal["start", "step", "final"] = "step") -> ev.LedgerDumped:
        return ev.LedgerDumped(when=when, **self.ask_provider("GET", "/ledger", clock=1))

    def ids_of(self, payment_id: str) -> dict[str, str]:
        """`payment_id` and `charge_id`, as a target of the case's dialect names them."""
        ids = next(each["ids"] for each in self.ask_provider("GET", "/ledger")["payments"] if each["id"] == payment_id)
        return {name: value or "" for name, value in ids.items()}

    def return_url(self, session_id: str) -> str | None:
        """Where the provider sends its buyer. It may hold a token, so the trace's ledger leaves it out."""
        sessions = self.ask_provider("GET", "/ledger")["sessions"]
        return next((each.get("return_url") for each in sessions if each["id"] == session_id), None)

    def requests_since(self, ms: float) -> int:
        """To the provider, as of the last sync."""
        return sum(seen.hop == PROVIDER_HOP and seen.ms >= ms for seen in self.recorder.of(ev.TapRequest))

    def drain(self) -> None:
        """Wait until no request is open, in the proxy or in the provider."""
        for _ in polls(DRAIN_TIMEOUT_S):
            idle = self.proxy.call("GET", "/idle", wait=_LONG_POLL_S)["idle"]
            if idle and not self.ask_provider("GET", "/ledger", wait=_LONG_POLL_S)["open"]:
                return
        raise TargetError(STILL_OPEN)

    def advance_clock(self, seconds: float) -> None:
        self.ask_provider("POST", "/clock", {"advance_s": seconds})
        self.recorder.record(ev.ClockAdvanced(seconds=seconds))

    def expire_keys(self) -> None:
        before = self.ledger().now
        after = self.ask_provider("POST", "/clock", {"past_keys": True})["now"]
        # Whole minutes, since the real clock runs on between the two readings.
        self.recorder.record(ev.ClockAdvanced(seconds=(after - before) // 60 * 60))

    def kill(self, name: str) -> None:
        # Stamped before, recorded after: what the kill causes comes later, and a kill that failed is never claimed.
        clock_ns = time.monotonic_ns()
        self.stage.kill(name)
        self.parts.pop(name, None)
        self.recorder.record(ev.PartKilled(name=name), clock_ns)

    def restart_provider(self) -> None:
        self.record_part(self.stage.restart_provider())
        self.provider.address = self.stage.provider_control
        self._await_healthy(self.provider)
        for fault_id, settings in self.provider_faults.items():
            self.provider.call("PUT", f"/faults/{fault_id}", settings)

    def check(self) -> None:
        """Whatever the target seemed to do, it is not to be judged if the lab broke under it."""
        self.stage.check()
        if self._far_sides:
            self.proxy.call("GET", "/health")

    def close(self) -> None:
        for control in self._controls:
            control.close()

    def _open_clean_lane(self, name: str, hop: dict[str, Any]) -> None:
        self._far_sides[name] = hop["far"]
        self.proxy.call("PUT", f"/hops/{name}/lane", {"listen": self.lane(name).listen})

    def _across_a_crash(self, ask_provider: Callable[[], T]) -> T:
        try:
            return ask_provider()
        except LabError:
            if not self.expects_crash or all(self.stage.exit_code("provider") is None for _ in polls(_CRASH_TIMEOUT_S)):
                check_disk(tempfile.gettempdir())  # It would be the likelier cause.
                raise
        self.expects_crash = False
        self.restart_provider()
        return ask_provider()

    def _await_healthy(self, control: Control) -> None:
        problem = f"was not ready after {READY_TIMEOUT_S} s"
        for _ in polls(READY_TIMEOUT_S):
            if control.healthy():
                return
            if (code := self.stage.exit_code(control.name)) is not None:
                problem = f"exited with code {code} as it started"
                break
        output = last_lines(self.stage.logs().get(control.name, ""))
        raise LabError(f"The lab's {control.name} {problem}, so your target was not tested.\n{output}".strip())
