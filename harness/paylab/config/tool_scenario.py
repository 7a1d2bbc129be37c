"""Scenarios for targets that charge or refund."""

from typing import Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from paylab import limits
from paylab.config.model import Currency, MinorUnits, Model
from paylab.config.scenario import BaseStep, Fault, Scenario
from paylab.trace.vocabulary import MoneyKind

DEFAULT_KEY = "caller-1"
DEFAULT_AMOUNT = 1000
DEFAULT_CURRENCY = "usd"

HOLDS = frozenset({"hold-request", "hold-response", "hold-in-provider"})
# These hold too, in silence, when they have steps to wait for.
_CAN_WAIT = HOLDS | {"lose-request", "lose-response"}


class Ask(Model):
    """What the caller asks for."""

    key: str = DEFAULT_KEY
    intent: str | None = Field(None, description="The purchase or refund that it is for. One per key and tenant.")
    amount: MinorUnits = DEFAULT_AMOUNT
    malformed_amount: StrictBool | StrictInt | StrictFloat | StrictStr | None = Field(
        None, description="Sent as it is, in the place of `amount`."
    )
    currency: Currency = DEFAULT_CURRENCY
    tenant: Literal[1, 2] = 1
    instance: Literal[1, 2] = Field(1, description="Which copy of the target gets the call. They share storage.")
    must_complete: bool = Field(False, description="The intent must end up paid or refused. A `retry` implies it.")
    may_refuse: bool = Field(False, description="The target may turn this input down.")

    @property
    def asked_amount(self) -> Any:
        return self.amount if self.malformed_amount is None else self.malformed_amount

    @property
    def intent_name(self) -> str:
        return self.intent or (self.key if self.tenant == 1 else f"{self.key} of tenant-{self.tenant}")


class HeldStep(BaseStep):
    call: Ask | None = None
    lookup: Ask | None = None
    kill: Literal["target"] | None = None
    cancel: Literal["call"] | None = None

    @classmethod
    def bare(cls, verb: str) -> Any:
        return {"kill": "target", "cancel": "call"}.get(verb, {})


class CallFault(Fault):
    while_held: list[HeldStep] = Field(default_factory=list, max_length=10, description="Steps to take in the hold.")

    @model_validator(mode="after")
    def _holds_have_steps(self) -> Self:
        if self.while_held and self.kind not in _CAN_WAIT:
            raise ValueError(f"`while_held` needs one of {', '.join(sorted(_CAN_WAIT))}, not {self.kind}")
        if self.kind in HOLDS and not self.while_held:
            raise ValueError(f"{self.kind} needs `while_held`, the steps after which it lets go")
        return self


class Call(Ask):
    faults: list[CallFault] = Field(default_factory=list, max_length=20)


class ToolStep(BaseStep):
    call: Call | None = None
    retry: Call | None = Field(None, description="A call that is repeated while the intent is unpaid and in doubt.")
    lookup: Call | None = None
    release: Literal["holds"] | None = Field(None, description="Lets late commits through, and waits for them.")
    resolve: Literal["succeeded", "failed"] | None = Field(None, description="Ends `processing` payments.")
    restart: Literal["target", "provider"] | None = Field(None, description="SIGKILL, then start on the same storage.")
    advance_clock_s: int | None = Field(None, gt=0, le=10**9, description="Moves the provider's clock.")

    @classmethod
    def bare(cls, verb: str) -> Any:
        return {"release": "holds", "resolve": "succeeded", "restart": "target"}.get(verb, {})

    @property
    def request(self) -> Call | None:
        return self.call or self.retry or self.lookup


class ToolScenario(Scenario):
    kind: Literal["tool"] = "tool"
    operations: list[MoneyKind] = Field(default=["charge", "refund"], min_length=1)
    faults: list[Fault] = Field(default_factory=list, max_length=20, description="Armed for the whole case.")
    steps: list[ToolStep] = Field(min_length=1, max_length=limits.STEPS)

    @property
    def call_faults(self) -> list[CallFault]:
        return [fault for step in self.steps if step.request for fault in step.request.faults]

    @property
    def all_faults(self) -> list[Fault]:
        return [*self.faults, *self.call_faults]

    @property
    def held_steps(self) -> list[HeldStep]:
        return [step for fault in self.call_faults for step in fault.while_held]

    @property
    def asks_made(self) -> list[Ask]:
        overlapping = [step.call or step.lookup for step in self.held_steps]
        return [ask for ask in (*(step.request for step in self.steps), *overlapping) if ask]

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if not any(step.call or step.retry for step in self.steps):
            raise ValueError("a scenario needs a `call` or a `retry`, or there is nothing to judge")
        if any(fault.kind in HOLDS or fault.kind == "lose-reply" for fault in self.faults):
            raise ValueError("a hold or a lost reply belongs to one call: move it to that step's `faults`")
        return self
