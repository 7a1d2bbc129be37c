"""The one vocabulary of steps, and what each needs of a target."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from paylab.config.ask import Ask
from paylab.config.changes import CHANGES, LATER_CHANGES
from paylab.config.document import nearest
from paylab.config.fault import OrderFault, StepFault
from paylab.config.model import ONE_OR_A_LIST, BaseStep, Currency, MinorUnits, Model
from paylab.config.placeholders import as_text
from paylab.trace.order_events import Forgery, Genuine
from paylab.trace.vocabulary import Sale

if TYPE_CHECKING:
    Forgeable = str
else:
    Forgeable = Literal[*(each for each in CHANGES if each != "open")]

# By verb, the keys that a target must have. A call needs the case's own operation.
NEEDS: dict[str, tuple[str, ...]] = {
    "lookup": ("lookup",),
    **dict.fromkeys(("drop", "job"), ("webhook", "jobs")),
    "visit": ("webhook", "state"),
    **dict.fromkeys(("deliver", "redeliver", "same_second"), ("webhook",)),
    **dict.fromkeys(("open", "pay", "decline", "refund", "fail_refund", "forge", *LATER_CHANGES), ("webhook", "state")),
}


def _change(text: str) -> str:
    name, dash, number = text.partition("-")
    if name not in CHANGES or (dash and not number.isdecimal()):
        raise ValueError(f"no change is named `{text}`. {nearest(name, CHANGES)}")
    return text


OrderNumber = Annotated[StrictInt, Field(ge=1, le=20)]
Copies = Annotated[StrictInt, Field(ge=1, le=8)]
Instance = Annotated[Literal[1, 2], Field(description="Which copy of the target gets it. They share storage.")]
Changes = Annotated[list[Annotated[str, AfterValidator(_change)]], ONE_OR_A_LIST]


class Call(Ask):
    faults: list[StepFault] = Field(default_factory=list, max_length=20)
    copies: Copies = Field(1, description="So many are sent at the same instant, to each instance up to `instance`.")
    fail_writes: bool = Field(False, description="Every write to the target's database fails during the call.")

    @model_validator(mode="after")
    def _one_thing_at_a_time(self) -> Self:
        if self.copies > 1 and (self.faults or self.fail_writes):
            raise ValueError("`copies` cannot be combined with `faults` or `fail_writes`")
        return self


class OfOrder(Model):
    order: OrderNumber = 1


class OfCheckout(OfOrder):
    checkout: Literal[1, 2] = Field(1, description="2 is the order's second session or subscription.")


class OfPayment(OfCheckout):
    payment: Literal[1, 2] = Field(1, description="2 is a second payment, which names the same order.")


class Open(OfCheckout):
    amount: MinorUnits | None = Field(None, description="By default the target's `amount`.")
    currency: Currency | None = None
    announce: bool = Field(True, description="Whether the target gets events about the opening.")
    may_refuse: bool = Field(False, description="This is a price for a target with `amount: any`, which it may refuse.")
    trial: bool = Field(False, description="The subscription begins with a trial.")
    buyer_of: OrderNumber | None = Field(None, description="An open order, whose buyer places this one too.")


class Pay(OfPayment):
    processing: bool = Field(False, description="Leave it `processing`. A later `pay` or `decline` ends it.")
    challenge: bool = Field(False, description="Leave it waiting for 3-D Secure. A later `pay` or `decline` ends it.")
    underpay: Literal["amount", "currency"] | None = Field(None, description="Pay half, or in another currency.")
    description: str | None = Field(None, max_length=1000, description="Text for the payment, and so for its events.")
    faults: list[OrderFault] = Field(default_factory=list, max_length=5, description="On the target's `checkout`.")
    double_click: bool = Field(False, description="The last request of its `checkout` is sent twice at once.")

    @property
    def change(self) -> str:
        return "processing" if self.processing else "challenge" if self.challenge else "pay"

    @model_validator(mode="after")
    def _waits_for_one_thing(self) -> Self:
        if self.processing and self.challenge:
            raise ValueError("`processing` cannot be combined with `challenge`")
        return self


class Decline(OfPayment):
    """The buyer's try at paying fails."""


class Startable(OfCheckout):
    """A change that the app may start too."""

    by: Literal["provider", "app"] = Field("provider", description="With `app`, the target's `actions` make it.")
    faults: list[OrderFault] = Field(default_factory=list, max_length=5, description="On the app's own request.")

    @model_validator(mode="after")
    def _has_a_request_to_fault(self) -> Self:
        if self.faults and self.by != "app":
            raise ValueError("these `faults` hit the app's own request, so they need `by: app`")
        return self


class ChangePlan(Startable):
    invoice_now: bool = Field(False, description="Charge the prorations at once, and not with the next renewal.")


class Refund(OfPayment, Startable):
    percent: Annotated[StrictInt, Field(ge=1, le=100)] | None = Field(None, description="By default all that is left.")


class Forge(OfCheckout):
    main_key = "signing"

    signing: Forgery
    of: Forgeable = Field("pay", description="The change.")


class Visit(OfCheckout):
    copies: Copies = Field(1, description="So many are sent at the same instant.")
    with_events: bool = Field(False, description="The events that have not been sent yet come at that instant too.")
    instance: Instance = 1
    faults: list[OrderFault] = Field(default_factory=list, max_length=5, description="On what the app does meanwhile.")


class Job(Model):
    main_key = "name"

    name: str | None = Field(None, description="By default each of the target's `jobs`, in turn.")
    copies: Copies = Field(1, description="So many run at the same instant.")


class Kill(Model):
    at: Literal["queued", "write", "effect"] = Field(description="How far the work on the events has got.")
    worker: str | None = Field(None, description="Its name, or `each`. By default the app with all of its workers.")


class Delivery(Model):
    main_key = "of"

    of: Changes = Field(default_factory=list, description="Only these changes, such as `pay` or `refund-2`.")
    type: str = Field("*", description="Only event types that match this glob, or those of an object: `payment`.")
    withhold: str = Field("", description="No event types that match this glob, or none of that object.")
    order: OrderNumber | None = Field(None, description="Only this order's events.")
    optional: bool = Field(False, description="If no event fits, the case goes on, and is not skipped.")
    reverse: bool = Field(False, description="Newest first.")
    copies: Copies = Field(1, description="How many times each is sent.")
    together: bool = Field(False, description="All at the same instant.")
    instance: Instance = 1
    signing: Genuine = "valid"
    kill_on_ack: bool = Field(False, description="Kill and restart the target after each 2xx.")
    kill: Kill | None = Field(None, description="Kill a worker or the app in the middle of its work, and restart it.")
    fail_writes: str | None = Field(None, description="A state field whose tables refuse writes meanwhile, or `each`.")
    faults: list[OrderFault] = Field(
        default_factory=list,
        max_length=5,
        description="On the target's calls back. With `hop`, on the deliveries or on its statements.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_list_of_changes(cls, value: Any) -> Any:
        return {"of": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _one_thing_at_a_time(self) -> Self:
        if self.together and (self.kill_on_ack or self.fail_writes):
            raise ValueError("`together` cannot be combined with `kill_on_ack` or `fail_writes`")
        if self.kill and (self.together or self.kill_on_ack or self.fail_writes or self.faults):
            raise ValueError("`kill` cannot be combined with `together`, `kill_on_ack`, `fail_writes` or `faults`")
        taken = [str(fault.request) for fault in self.faults if fault.on_hop == "webhook"]
        if self.together and taken:
            raise ValueError("`together` cannot be combined with a fault on the webhook hop")
        if self.instance > 1 and (self.faults or self.kill or self.kill_on_ack):
            raise ValueError("faults and kills hit the first instance, so they cannot be combined with `instance: 2`")
        if len(taken) > 1 and len(set(taken) - {"any"}) < len(taken):
            raise ValueError("a delivery takes one fault on the webhook hop, so give each a `request` of its own")
        return self


class Redelivery(Delivery):
    new_id: bool = Field(False, description="Tell of the same change under a new event id.")


def _words(value: Any) -> str:
    return " ".join(f"{name} {each}" for name, each in value.items()) if isinstance(value, dict) else as_text(value)


class Step(BaseStep):
    call: Call | None = None
    retry: Call | None = Field(None, description="A call that is repeated while the intent is unpaid and in doubt.")
    lookup: Call | None = None
    open: Open | None = Field(None, description="A checkout begins. Any other step about a new order implies it.")
    pay: Pay | None = None
    decline: Decline | None = None
    refund: Refund | None = None
    fail_refund: OfOrder | None = Field(None, description="The order's last refund fails after it had gone through.")
    expire: OfCheckout | None = Field(None, description="The buyer abandons the Checkout Session.")
    renew: OfCheckout | None = Field(None, description="The period ends, and the next is paid unless it was cancelled.")
    fail_renewal: OfCheckout | None = Field(None, description="The period ends, and the next one's charge fails.")
    recover: OfCheckout | None = Field(None, description="The provider's next try of that charge succeeds.")
    lapse: OfCheckout | None = Field(None, description="Every further try fails, and the subscription ends.")
    change_plan: ChangePlan | None = Field(None, description="The subscription moves to the second of `prices`.")
    cancel_now: Startable | None = None
    cancel_at_period_end: Startable | None = None
    resume: Startable | None = Field(None, description="Takes `cancel_at_period_end` back.")
    dispute: OfCheckout | None = Field(None, description="The buyer disputes the latest payment.")
    win_dispute: OfCheckout | None = None
    lose_dispute: OfCheckout | None = None
    same_second: Literal[True] | None = Field(None, description="Later events have the `created` of the last one.")
    deliver: Delivery | None = Field(None, description="Events that have not been sent yet.")
    redeliver: Redelivery | None = Field(None, description="Events that have been sent before.")
    drop: Literal["events"] | None = Field(None, description="The events that have not been sent yet never come.")
    job: Job | None = Field(None, description="Runs the target's `jobs`.")
    visit: Visit | None = Field(None, description="The buyer opens the return URL.")
    forge: Forge | None = Field(None, description="The events that a change would cause, badly signed.")
    release: Literal["holds"] | None = Field(None, description="Lets a held statement or late commits through.")
    resolve: Literal["succeeded", "failed"] | None = Field(None, description="Ends `processing` payments.")
    restart: Literal["target", "provider"] | None = Field(None, description="SIGKILL, then start on the same storage.")
    linger: Literal["target"] | None = Field(None, description="Watches for late work, for the target's `linger`.")
    advance_clock_s: int | None = Field(None, gt=0, le=10**9, description="Moves the provider's clock.")
    expire_keys: Literal[True] | None = Field(None, description="Moves it to an hour past an idempotency key's life.")

    @classmethod
    def bare(cls, verb: str) -> Any:
        alone = {"release": "holds", "resolve": "succeeded", "restart": "target", "linger": "target", "drop": "events"}
        return True if verb in ("same_second", "expire_keys") else alone.get(verb, {})

    @property
    def delivery(self) -> Delivery | None:
        return self.deliver or self.redeliver

    @property
    def about(self) -> OfOrder | None:
        """The settings of a step about an order."""
        return self.settings if isinstance(self.settings, OfOrder) else None

    @property
    def is_by_app(self) -> bool:
        return isinstance(self.settings, Startable) and self.settings.by == "app"

    @property
    def payment(self) -> int:
        """Which of its order's payments it is about."""
        return self.settings.payment if isinstance(self.settings, OfPayment) else 1

    @property
    def checkout(self) -> int:
        return self.settings.checkout if isinstance(self.settings, OfCheckout) else 1

    @property
    def purchase(self) -> int:
        """An order has a first purchase, and may get a second by another payment or by another checkout."""
        return max(self.payment, self.checkout)

    @property
    def change(self) -> str:
        """For a step about an order: its name in `of`."""
        return self.pay.change if self.pay else self.verb

    @property
    def sales(self) -> set[Sale]:
        """What an order may be bought with, for this step to make sense."""
        change = self.forge.of if self.forge else self.change
        subject = LATER_CHANGES[change].subject if change in LATER_CHANGES else None
        if subject == "subscriptions" or (self.open and self.open.trial):
            return {"subscription"}
        sales: set[Sale] = {"payment", "checkout", "subscription"}
        # The provider keeps a subscription unpaid while a delayed payment lasts, and Stripe may not.
        is_priced = (self.open and (self.open.amount or self.open.currency)) or (self.pay and self.pay.underpay)
        is_second = self.payment > 1 or (self.open and self.open.buyer_of)
        if is_priced or is_second or change in ("processing", "refund", "fail_refund"):
            sales.remove("subscription")
        return sales - {"payment"} if self.checkout > 1 or subject == "sessions" else sales

    @property
    def faults(self) -> list[StepFault]:
        # `getattr` with a default is slow on a model that lacks the field, and a run asks this of every step.
        return vars(settings).get("faults", []) if isinstance(settings := self.settings, Model) else []

    @property
    def label(self) -> str:
        """`deliver pay, reverse` or `refund, percent 30`."""
        if not isinstance(self.settings, Model):
            return self.verb if self.settings == self.bare(self.verb) else f"{self.verb} {self.settings}"
        # These may be long, and the case's heading has them.
        given = self.settings.model_dump(exclude_unset=True, exclude={"of", "optional", "faults", "key", "description"})
        words = [name if value is True else f"{name} {_words(value)}" for name, value in given.items()]
        forged = [self.forge.of] if self.forge and "of" in self.forge.model_fields_set else []
        what = " ".join([self.verb, *(self.delivery.of if self.delivery else forged)])
        return ", ".join([what, *words, *(fault.kind for fault in self.faults)])
