"""A lab that runs while somebody else's code uses it, with faults, changes and deliveries on demand."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, StrictInt

from paylab.config.ask import DEFAULT_CURRENCY
from paylab.config.database import ServerUrl
from paylab.config.document import validate_settings
from paylab.config.fault import DEFAULT_HOLD_MS, Fault, Position, StatementPattern
from paylab.config.launch import DEFAULT_DIALECT
from paylab.config.model import Currency, Method, MinorUnits, Model, UrlPath
from paylab.config.prices import Price, PriceId
from paylab.errors import ControlRefused, InputError, InputWarning
from paylab.evidence.folder import TRACE
from paylab.faults.table import FAULTS
from paylab.faults.witness import took_nothing, witness
from paylab.play.faults import Armed, Faults, RequestFilter, StatementFilter
from paylab.play.lab import Lab
from paylab.runner.forwarding import Forwarder
from paylab.runner.manual_changes import Changed, make_change
from paylab.runner.manual_database import ON_STATEMENTS, ManualDatabase, statement_fault
from paylab.runner.webhook_endpoint import WebhookEndpoint, refuse_live_key
from paylab.stages.base import Runtime
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.redact import Redactor
from paylab.trace.writer import Recorder, TraceWriter

# With no target, there are only the hops to the provider and to the database.
SWITCHABLE = tuple(kind for kind, each in FAULTS.items() if {"provider", "database"} & set(each.hops))
if TYPE_CHECKING:
    _Switchable = str
else:
    _Switchable = Literal[SWITCHABLE]
# In effect "until it is switched off", and still an end for a client that retries for ever.
_MOST_ATTEMPTS = 1000


class Switch(Model):
    """A fault and its aim. There is no baseline to learn from, so it takes every POST unless it is told more."""

    fault: _Switchable
    method: Method = "POST"
    path: UrlPath | None = None
    nth: Position = 1
    attempts: Position = _MOST_ATTEMPTS
    hold_ms: int = Field(DEFAULT_HOLD_MS, ge=10, le=60_000)
    keep_bytes: StrictInt = Field(40, gt=0)
    status: Literal[401, 429, 500, 503] = 500
    stored: bool = False
    statement: str | None = Field(None, min_length=1)
    after: str | None = None


class _Seed(Model):
    amount: MinorUnits
    currency: Currency


class NamedPrice(Price):
    id: PriceId


class _Resolution(Model):
    outcome: Literal["succeeded", "failed"]


class _Advance(Model):
    seconds: int = Field(gt=0, le=10**9)


class ManualLab:
    """Used by one thread. Raises InputError for a bad setting."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._faults = Faults(lab)
        self._prices: set[str] = set()
        self.forwarder: Forwarder | None = None
        self.database: ManualDatabase | None = None

    @property
    def provider_url(self) -> str:
        return str(self.lab.stage.values["provider_url"])

    @property
    def provider_direct_url(self) -> str:
        return str(self.lab.stage.values["provider_direct_url"])

    @property
    def switched_on(self) -> list[Armed]:
        return [armed for armed in self._faults.armed if not armed.disarmed]

    @property
    def may_hold_a_request(self) -> bool:
        return any(armed.holds for armed in self.switched_on)

    def switch_on(self, fault: str, settings: dict[str, Any]) -> Armed:
        switch = validate_settings(Switch, {**settings, "fault": fault})
        if settings.keys() & {"statement", "after"} or "provider" not in FAULTS[switch.fault].hops:
            return self._switch_on_statements(switch)
        if FAULTS[switch.fault].is_condition and settings:
            raise InputError(f"{switch.fault} applies to every request, and takes no `{next(iter(settings))}`.")
        own = switch.model_dump(exclude={"fault", "method", "path", "nth", "statement", "after"})
        chosen = Fault(kind=switch.fault, **own)
        for setting in chosen.unused_settings:
            if setting in settings:
                warnings.warn(f"{chosen.no_such_setting(setting)}, so it is ignored.", InputWarning, stacklevel=1)
        return self._faults.arm(chosen, RequestFilter(method=switch.method, path=switch.path, nth=switch.nth))

    def _switch_on_statements(self, switch: Switch) -> Armed:
        kind = switch.fault
        if kind not in ON_STATEMENTS:
            raise InputError(f"A statement cannot suffer {kind}. Choose from: {', '.join(ON_STATEMENTS)}")
        if switch.statement is None:
            raise InputError(f'Say which statement {kind} takes, as in: statement="insert into credits ..."')
        takes = {"fault", "statement", "after", "nth", *(() if FAULTS[kind].holds == "must" else ("attempts",))}
        for setting in sorted(switch.model_fields_set - takes):
            raise InputError(f"On a statement, {kind} takes no `{setting}`.")
        self.needed_database()
        pattern = StatementPattern(sql=switch.statement, after=switch.after, nth=switch.nth)
        fault = statement_fault(kind, pattern, switch.attempts)
        return self._faults.arm(fault, StatementFilter(**pattern.model_dump()))

    def switch_off(self, armed: Armed) -> None:
        """What it holds goes on its way."""
        self._faults.disarm(armed)
        self._faults.release(armed)

    def is_holding(self, armed: Armed) -> bool:
        self.lab.sync()
        return self._faults.is_holding(armed)

    def await_blocked(self, armed: Armed, timeout_s: float, is_over: Callable[[], object]) -> bool:
        """Whether a rival came to wait for a lock of the connection whose statement it holds."""
        if not armed.fault.has_rivals:
            raise InputError("Only a hold on a `statement` can wait for a blocked rival.")
        if not (armed.holds and self.is_holding(armed)):
            raise InputError("No statement is held. Inside the fault's block, call `wait_until_held()` first.")
        return self.needed_database().await_blocked(self._faults.taken(armed), timeout_s, is_over)

    def has_fired(self, armed: Armed) -> bool:
        self.lab.sync()
        case = Case(self.lab.recorder.events)
        return any(witness(case, event) for event in case.of(ev.FaultArmed) if event.fault == armed.id)

    def took_nothing(self, armed: Armed) -> bool:
        """Known once it is switched off."""
        return took_nothing(Case(self.lab.recorder.events), armed.id)

    def ledger(self) -> ev.LedgerDumped:
        """Once open requests have ended, unless a fault may be holding one."""
        if not self.may_hold_a_request:
            self.lab.drain()
        return self.lab.dump()

    def seed_payment(self, amount: Any, currency: str = DEFAULT_CURRENCY) -> dict[str, Any]:
        seed = validate_settings(_Seed, {"amount": amount, "currency": currency}).model_dump()
        payment: dict[str, Any] = self.lab.ask_provider("POST", "/payments", seed | {"outcome": "succeeded"})
        return payment

    def add_price(self, price: NamedPrice) -> None:
        if price.id in self._prices:
            raise InputError(f"There is a price `{price.id}` already.")
        with _refusal_as_bad_input():
            asked = price.model_dump() | {"currency": price.currency or DEFAULT_CURRENCY}
            self.lab.ask_provider("POST", "/prices", asked)
        self._prices.add(price.id)

    def change(self, verb: str, object_id: str | None, settings: dict[str, Any]) -> Changed:
        changed = make_change(self.lab, verb, object_id, settings)
        if self.forwarder:
            self.forwarder.collect()
        return changed

    def forward(self, endpoint: WebhookEndpoint) -> Forwarder:
        """Events from now on are delivered there."""
        if self.forwarder:
            raise InputError(f"Events already go to {self.forwarder.app.url}, and a lab has one endpoint.")
        settings = {"api_version": endpoint.api_version, "events": endpoint.events or None}
        with _refusal_as_bad_input():
            self.lab.ask_provider("PUT", "/dialect", {"name": self.lab.dialect.name, **settings})
            self.forwarder = Forwarder(self.lab, endpoint)
        return self.forwarder

    def proxy_database(self, url: ServerUrl) -> ServerUrl:
        """The same database, through the proxy."""
        if self.database:
            raise InputError("A database is behind the proxy already, and a lab has only one.")
        with _refusal_as_bad_input():
            self.database = ManualDatabase(self.lab, url)
        return self.database.url

    def needed_database(self) -> ManualDatabase:
        if not self.database:
            raise InputError(
                "No database is behind the proxy. Use `paylab up --database URL`, or `paylab.proxy_database(url)`."
            )
        return self.database

    def close(self) -> None:
        if self.forwarder:
            self.forwarder.close()

    def resolve(self, outcome: str = "succeeded") -> None:
        self._faults.resolve(validate_settings(_Resolution, {"outcome": outcome}).outcome)

    def advance_clock(self, seconds: Any) -> None:
        self.lab.advance_clock(validate_settings(_Advance, {"seconds": seconds}).seconds)


@contextmanager
def _refusal_as_bad_input() -> Iterator[None]:
    try:
        yield
    except ControlRefused as refusal:
        raise InputError(f"{refusal.reason.rstrip('.')}.") from refusal


@contextmanager
def manual_lab(
    runtime: Runtime, folder: Path, keys: Mapping[int, str] | None = None, dialect: str = DEFAULT_DIALECT
) -> Iterator[ManualLab]:
    """What happens in it is recorded in `folder`. `keys` takes the place of new API keys, by tenant."""
    fixed_keys = {f"tenant-{tenant}": refuse_live_key(key) for tenant, key in (keys or {}).items()}
    with closing(TraceWriter(folder / TRACE, Redactor())) as writer, closing(runtime.stage(None)) as stage:
        lab = Lab(stage, Recorder(writer, "by-hand"))
        with closing(lab):
            lab.start()
            with _refusal_as_bad_input():
                lab.await_ready(dialect, keys=fixed_keys)
            lab.begin_case()
            with closing(ManualLab(lab)) as manual:
                yield manual
