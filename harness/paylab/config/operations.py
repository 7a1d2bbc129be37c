"""How a target is called, and how its replies are read."""

from typing import Any, Self

from pydantic import Field, StrictBool, model_validator

from paylab.config import placeholders
from paylab.config.model import Method, Model, UrlPath
from paylab.config.state import ORDER_PLACEHOLDERS
from paylab.trace.vocabulary import LookupOutcome, MoneyKind, ReportedOutcome

CALL_PLACEHOLDERS = ORDER_PLACEHOLDERS | {"key", "payment_method", "tenant", "provider_key", "provider_url"}
# Each of these tells a refund which payment is meant.
PAYMENT_PLACEHOLDERS = frozenset({"payment_id", "charge_id", "order"})


class ReplyTest(Model):
    """Everything that it names must match. One that names nothing matches every reply."""

    json_: Any = Field(None, alias="json", description="A nested subset of the structured content or JSON text.")
    text: str | None = Field(None, description="A substring of the reply.")
    is_error: StrictBool | None = Field(None, description="MCP's error flag, or an HTTP status of 400 and above.")
    status: int | None = Field(None, description="The HTTP status.")

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        for name in sorted(self.model_fields_set):
            if getattr(self, name) in (None, ""):
                raise ValueError(f"`{name.rstrip('_')}` is empty, so it would match every reply. Fill it or remove it")
        return self


class OutcomeRule(ReplyTest):
    outcome: ReportedOutcome


class LookupRule(ReplyTest):
    outcome: LookupOutcome


class Request(Model):
    """An MCP tool call (`tool`, `arguments`) or an HTTP request (`method`, `path`, `headers`, `json`)."""

    tool: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    method: Method = "POST"
    path: UrlPath | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    json_: Any = Field(None, alias="json")

    @property
    def placeholders(self) -> set[str]:
        return placeholders.names([self.arguments, self.path, self.headers, self.json_])


class Operation(Request):
    outcomes: list[OutcomeRule] = Field(default_factory=list, description="Tried before the target's own rules.")


class Lookup(Request):
    outcomes: list[LookupRule] = Field(min_length=1)
    of: list[MoneyKind] | None = Field(None, description="What it finds. By default what the first operation makes.")
