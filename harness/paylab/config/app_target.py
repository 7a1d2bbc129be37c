"""The shape of a `kind: app` target in `paylab.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from paylab.config import placeholders
from paylab.config.database import check_query, has_parameters
from paylab.config.document import nearest
from paylab.config.launch import Method, Seconds, UrlPath
from paylab.config.model import Currency, MinorUnits, Mismatch, Model
from paylab.config.target import BaseTarget

QUERY_PARAMETERS = ("order", "payment_id", "charge_id")
ORDER_PLACEHOLDERS = frozenset({"order", "amount", "amount_decimal", "currency"})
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


class Rules(Model):
    """The product rules, by what the ledger says of an order. A list means any of."""

    unpaid: Rule | None = None
    paid: Rule
    part_refunded: Rule | None = None
    refunded: Rule | None = None

    @property
    def declared(self) -> dict[Any, dict[str, Any]]:
        return {standing: rule for standing, rule in self if rule is not None}


class AppTarget(BaseTarget):
    """An application that receives the provider's webhooks."""

    kind: Literal["app"]
    webhook: UrlPath = Field(description="Where events are delivered.")
    signature: Scheme = Field("both", description="Whose signature headers a delivery carries.")
    metadata: dict[str, str] = Field(default_factory=dict, description="Put on each payment that paylab creates.")
    amount: MinorUnits = Field(1000, description="The price of an order.")
    currency: Currency = "usd"
    checkout: Checkout | None = None
    state: dict[str, StateQuery] = Field(min_length=1, description="Each field, and the query that reads it.")
    expect: Rules
    recovers_within: Seconds | None = Field(None, description="Seconds for which it may refuse events after a kill.")

    @property
    def family(self) -> str:
        return "app"

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        known = super().placeholders_by_field()
        known |= {field: known[field] | {"webhook_secret"} for field in ("command", "builtin", "setup", "env")}
        return known | {
            "webhook": frozenset(),
            "metadata": ORDER_PLACEHOLDERS,
            "checkout": ORDER_PLACEHOLDERS | {"payment_method", "key"},
            "expect": RULE_PLACEHOLDERS,
        }

    @property
    def shared_fields(self) -> list[str]:
        """Those whose query cannot tell one order from another."""
        return [name for name, query in self.state.items() if not has_parameters(query)]

    @property
    def is_told_the_secret(self) -> bool:
        return "webhook_secret" in placeholders.names([self.command, self.builtin, self.setup, self.env])

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.database:
            raise ValueError("an app needs `database`, to say where its `state` queries run")
        for standing, rule in self.expect.declared.items():
            for name in rule.keys() - self.state.keys():
                message = f"`{standing}` expects `{name}`, which `state` lacks. {nearest(name, self.state)}"
                raise Mismatch(message, "expect", standing, name)
        return self
