"""Scenarios for apps that receive webhooks."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from paylab import limits
from paylab.config.document import nearest
from paylab.config.model import Currency, MinorUnits, Model
from paylab.config.scenario import BaseStep, Fault, Position, RequestPattern, Scenario
from paylab.trace.app_events import Forgery, Genuine, Standing

CHANGES = ("open", "processing", "decline", "pay", "refund", "fail_refund")
_HOLDS = ("hold-request", "hold-response")
_CAN_WAIT = (*_HOLDS, "lose-request", "lose-response")
_FAULTS = (*_CAN_WAIT, "reset-request", "reset-response", "cut-response", "error-before-commit")
_MOST_TRIES = 200


def _change(text: str) -> str:
    name, dash, number = text.partition("-")
    if name not in CHANGES or (dash and not number.isdecimal()):
        raise ValueError(f"no change is named `{text}`. {nearest(name, CHANGES)}")
    return text


OrderNumber = Annotated[StrictInt, Field(ge=1, le=20)]
Changes = Annotated[
    list[Annotated[str, AfterValidator(_change)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=list[str] | str),
]


class AppFault(Fault):
    """A fault on the app's own calls to the provider."""

    request: Literal["commit", "any", "each"] | Position | RequestPattern = Field(
        "any", description="A number counts the step's requests. `commit` is the one of a checkout that pays or opens."
    )
    if_unsent: Literal["inconclusive", "skipped", "held"] = Field(
        "skipped", description="What the case counts as if the app never sends the request."
    )
    while_held: list[Literal["deliver", "kill"]] = Field(
        default_factory=list, max_length=2, description="What happens during the hold."
    )

    @model_validator(mode="after")
    def _suits_an_app(self) -> Self:
        if self.kind not in _FAULTS:
            raise ValueError(f"an app's calls cannot suffer {self.kind}. Choose from: {', '.join(_FAULTS)}")
        if self.while_held and self.kind not in _CAN_WAIT:
            raise ValueError(f"`while_held` needs one of {', '.join(_CAN_WAIT)}, not {self.kind}")
        if self.kind in _HOLDS and not self.while_held:
            raise ValueError(f"{self.kind} needs `while_held`, the steps after which it lets go")
        if self.keep_bytes < 1:
            raise ValueError("`keep_bytes` must be positive for an app")
        return self


class OfOrder(Model):
    order: OrderNumber = 1


class Open(OfOrder):
    amount: MinorUnits | None = Field(None, description="By default the target's `amount`.")
    currency: Currency | None = None
    announce: bool = Field(True, description="Whether the app gets events about the opening.")


class Pay(OfOrder):
    processing: bool = Field(False, description="Leave it `processing`. A later `pay` or `decline` ends it.")
    faults: list[AppFault] = Field(default_factory=list, max_length=5, description="On the app's `checkout`.")


class Refund(OfOrder):
    percent: Annotated[StrictInt, Field(ge=1, le=100)] | None = Field(None, description="By default all that is left.")


class Forge(OfOrder):
    signing: Forgery

    @model_validator(mode="before")
    @classmethod
    def _from_signing(cls, value: Any) -> Any:
        return {"signing": value} if isinstance(value, str) else value


class Delivery(Model):
    of: Changes = Field(default_factory=list, description="Only these changes, such as `pay` or `refund-2`.")
    type: str = Field("*", description="Only event types that match this glob.")
    order: OrderNumber | None = Field(None, description="Only this order's events.")
    reverse: bool = Field(False, description="Newest first.")
    copies: Annotated[StrictInt, Field(ge=1, le=8)] = Field(1, description="How many times each is sent.")
    together: bool = Field(False, description="All at the same instant.")
    signing: Genuine = "valid"
    kill_on_ack: bool = Field(False, description="Kill and restart the app after each 2xx.")
    fail_writes: str | None = Field(None, description="A state field whose tables refuse writes meanwhile, or `each`.")
    faults: list[AppFault] = Field(default_factory=list, max_length=5, description="On the app's calls back.")

    @model_validator(mode="before")
    @classmethod
    def _from_changes(cls, value: Any) -> Any:
        return {"of": value} if isinstance(value, str | list) else value

    @model_validator(mode="after")
    def _one_thing_at_a_time(self) -> Self:
        if self.together and (self.kill_on_ack or self.fail_writes):
            raise ValueError("`together` cannot be combined with `kill_on_ack` or `fail_writes`")
        return self


class Redelivery(Delivery):
    new_id: bool = Field(False, description="Tell of the same change under a new event id.")


class AppStep(BaseStep):
    open: Open | None = Field(None, description="A checkout begins. Any other step about a new order implies it.")
    pay: Pay | None = None
    decline: OfOrder | None = None
    refund: Refund | None = None
    fail_refund: OfOrder | None = Field(None, description="The order's last refund fails after it had gone through.")
    deliver: Delivery | None = Field(None, description="Events that have not been sent yet.")
    redeliver: Redelivery | None = Field(None, description="Events that have been sent before.")
    forge: Forge | None = Field(None, description="The events that paying would cause, badly signed.")
    restart: Literal["target"] | None = Field(None, description="SIGKILL, then start on the same storage.")

    @classmethod
    def bare(cls, verb: str) -> Any:
        return "target" if verb == "restart" else {}

    @property
    def delivery(self) -> Delivery | None:
        return self.deliver or self.redeliver

    @property
    def about(self) -> OfOrder | None:
        return self.open or self.pay or self.decline or self.refund or self.fail_refund or self.forge

    @property
    def faults(self) -> list[AppFault]:
        carrier = self.delivery or self.pay
        return carrier.faults if carrier else []


class AppScenario(Scenario):
    kind: Literal["app"]
    same_second: bool = Field(False, description="Every event has the same `created`. Otherwise each change is later.")
    tries: Annotated[StrictInt, Field(ge=1, le=_MOST_TRIES)] = Field(1, description="Repeats the steps on new orders.")
    steps: list[AppStep] = Field(min_length=1, max_length=limits.STEPS)

    @property
    def all_faults(self) -> list[AppFault]:
        return [fault for step in self.steps for fault in step.faults]

    @property
    def deliveries(self) -> list[Delivery]:
        return [step.delivery for step in self.steps if step.delivery]

    @property
    def order_count(self) -> int:
        """In one try."""
        return max(step.about.order for step in self.steps if step.about)

    def rules_needed(self) -> list[Standing]:
        """Raises ValueError for a step that the provider would refuse."""
        needed: list[Standing] = []
        refunds: dict[int, list[int] | None] = {}
        changes: Counter[str] = Counter()
        for number, step in enumerate(self.steps, 1):
            for change in step.delivery.of if step.delivery else []:
                name, _, nth = change.partition("-")
                if changes[name] < int(nth or 1):
                    raise ValueError(f"step {number} delivers `{change}`, which has not happened by then")
            if step.about:
                changes["open"] += step.about.order not in refunds
                changes["processing" if step.pay and step.pay.processing else step.verb] += not step.open
                if standing := _follow(number, step, step.about.order, refunds):
                    needed.append(standing)
        return [*needed, "unpaid"] if None in refunds.values() else needed

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if not any(step.about for step in self.steps):
            raise ValueError("a scenario needs an `open` or a `pay`, or there is nothing to judge")
        if self.tries * len(self.steps) > limits.STEPS:
            raise ValueError(f"`tries` takes the scenario past the limit of {limits.STEPS:,} steps")
        self.rules_needed()
        for number, step in enumerate(self.steps, 1):
            paid = (later.pay.order for later in self.steps[number:] if later.pay and not later.pay.processing)
            if step.forge and step.forge.order not in paid:
                raise ValueError(f"step {number} forges, so a `pay` must follow, or ignoring it proves nothing")
        return self


def _follow(number: int, step: AppStep, order: int, refunds: dict[int, list[int] | None]) -> Standing | None:
    """`refunds` has the percentages refunded of each order, or None while it is unpaid."""
    if order in refunds and (step.open or step.faults):
        raise ValueError(f"step {number} needs a new order, and order {order} is already open")
    done = refunds.setdefault(order, None)
    if not (step.refund or step.fail_refund):
        if done is not None:
            raise ValueError(f"step {number} cannot {step.verb}: order {order} is already paid")
        if step.pay and not step.pay.processing:
            refunds[order] = []
            return "paid"
        return None
    if done is None or (step.fail_refund and not done):
        raise ValueError(f"step {number} needs a `{'pay' if done is None else 'refund'}` of order {order} before it")
    if step.refund:
        done.append(step.refund.percent or 100 - sum(done))
        if not done[-1] or sum(done) > 100:
            raise ValueError(f"step {number} refunds more than is left of order {order}")
    else:
        done.pop()
    return "paid" if not done else "refunded" if sum(done) == 100 else "part_refunded"
