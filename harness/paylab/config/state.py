"""How a target's storage is read, and what that should hold."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, StrictBool, StrictFloat, StrictInt, StrictStr, Tag, model_validator

from paylab.config.flows import Reader
from paylab.config.model import Model

# These tell one order from another.
ORDER_PARAMETERS = ("order", "payment_id", "charge_id", "customer_id", "session_id", "subscription_id", "email")
QUERY_PARAMETERS = (*ORDER_PARAMETERS, "now")
AMOUNT_PLACEHOLDERS = frozenset({"amount", "amount_decimal"})
BUYER_PLACEHOLDERS = frozenset({"customer_id", "email"})
ORDER_PLACEHOLDERS = AMOUNT_PLACEHOLDERS | BUYER_PLACEHOLDERS | {"order", "currency", "price"}
_MONEY_PLACEHOLDERS = {f"{name}{form}" for name in ("paid", "refunded", "net") for form in ("", "_decimal")}
RULE_PLACEHOLDERS = ORDER_PLACEHOLDERS | _MONEY_PLACEHOLDERS | {"periods", "period_end", *ORDER_PARAMETERS}

Scheme = Literal["both", "stripe", "standard-webhooks"]
Value = StrictBool | StrictInt | StrictFloat | StrictStr | None
Rule = Annotated[dict[str, Value | Annotated[list[Value], Field(min_length=1)]], Field(min_length=1)]
StateField = Annotated[
    Annotated[str, Tag("<sql>")] | Annotated[Reader, Tag("<reader>")],
    Discriminator(lambda value: "<reader>" if isinstance(value, dict | Reader) else "<sql>"),
]


class Rules(Model):
    """The product rules, by what the ledger says of an order. A list means any of."""

    unpaid: Rule | None = None
    paid: Rule | None = None
    part_refunded: Rule | None = None
    refunded: Rule | None = None
    underpaid: Rule | None = Field(None, description="The payment is short, or in another currency.")
    paid_twice: Rule | None = Field(None, description="Two payments for the order have succeeded.")
    disputed: Rule | None = Field(None, description="A dispute is open. Once it is won, the rule before it returns.")
    dispute_lost: Rule | None = None
    trialing: Rule | None = None
    active: Rule | None = Field(None, description="For a subscription, in the place of `paid`.")
    past_due: Rule | None = Field(None, description="A renewal has failed, and will be tried again.")
    paused: Rule | None = Field(None, description="A trial has ended with no card, and the subscription waits for one.")
    canceled: Rule | None = Field(None, description="Every subscription of the order has ended.")

    @model_validator(mode="after")
    def _says_what_is_granted(self) -> Self:
        if not (self.paid or self.active):
            raise ValueError("`paid` is missing from `expect`, or for a subscription `active`")
        return self

    @property
    def declared(self) -> dict[Any, dict[str, Any]]:
        return {status: rule for status, rule in vars(self).items() if rule is not None}
