"""How a target's orders are made, how its storage is read, and what that should hold."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from paylab.config import placeholders
from paylab.config.database import check_query
from paylab.config.launch import Method, UrlPath
from paylab.config.model import Model

QUERY_PARAMETERS = ("order", "payment_id", "charge_id")
AMOUNT_PLACEHOLDERS = frozenset({"amount", "amount_decimal"})
ORDER_PLACEHOLDERS = AMOUNT_PLACEHOLDERS | {"order", "currency"}
_MONEY_PLACEHOLDERS = frozenset({"amount", "paid", "net", "amount_decimal", "paid_decimal", "net_decimal"})
RULE_PLACEHOLDERS = (
    ORDER_PLACEHOLDERS | _MONEY_PLACEHOLDERS | {"refunded", "refunded_decimal", "payment_id", "charge_id"}
)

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
    """The request that makes the app create an order and its payment."""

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
    paid: Rule
    part_refunded: Rule | None = None
    refunded: Rule | None = None
    underpaid: Rule | None = Field(None, description="The payment is short, or in another currency.")
    paid_twice: Rule | None = Field(None, description="Two payments for the order have succeeded.")

    @property
    def declared(self) -> dict[Any, dict[str, Any]]:
        return {status: rule for status, rule in self if rule is not None}
