"""How a target's orders are made, how its storage is read, and what that should hold."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from paylab.config import placeholders
from paylab.config.database import check_query
from paylab.config.launch import Method, UrlPath
from paylab.config.model import Model

# All but the last tell one order from another.
QUERY_PARAMETERS = ("order", "payment_id", "charge_id", "customer_id", "session_id", "subscription_id", "email", "now")
AMOUNT_PLACEHOLDERS = frozenset({"amount", "amount_decimal"})
BUYER_PLACEHOLDERS = frozenset({"customer_id", "email"})
ORDER_PLACEHOLDERS = AMOUNT_PLACEHOLDERS | BUYER_PLACEHOLDERS | {"order", "currency", "price"}
_MONEY_PLACEHOLDERS = {f"{name}{form}" for name in ("paid", "refunded", "net") for form in ("", "_decimal")}
RULE_PLACEHOLDERS = ORDER_PLACEHOLDERS | _MONEY_PLACEHOLDERS | {"periods", "period_end", *QUERY_PARAMETERS[:-1]}

Scheme = Literal["both", "stripe", "standard-webhooks"]
Value = StrictBool | StrictInt | StrictFloat | StrictStr | None
Rule = Annotated[dict[str, Value | Annotated[list[Value], Field(min_length=1)]], Field(min_length=1)]
StateQuery = Annotated[str, AfterValidator(lambda sql: check_query(sql, QUERY_PARAMETERS))]


def _pointer(text: str) -> str:
    if text and not text.startswith("/"):
        raise ValueError(f"`{text}` is not a JSON pointer. Write /{text.removeprefix('$.').replace('.', '/')}")
    return text


Pointer = Annotated[str, AfterValidator(_pointer)]


class Checkout(Model):
    """The request that makes the app create an order, and its payment, Checkout Session or subscription."""

    method: Method = "POST"
    path: UrlPath
    headers: dict[str, str] = Field(default_factory=dict)
    json_: Any = Field(None, alias="json")
    order: Pointer | None = Field(None, description="Where its reply has the order's id. Without it, `{order}`.")
    payment_id: Pointer | None = Field(None, description="Where its reply has the payment's id.")

    @property
    def placeholders(self) -> set[str]:
        return placeholders.names([self.path, self.headers, self.json_])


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
        return {status: rule for status, rule in self if rule is not None}
