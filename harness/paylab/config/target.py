"""The shape of a target in `paylab.yaml`."""

from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from paylab.config import placeholders
from paylab.config.launch import Launch, Method, Seconds, UrlPath
from paylab.config.model import Mismatch, Model
from paylab.trace.vocabulary import LookupOutcome, MoneyKind, ReportedOutcome

CALL_PLACEHOLDERS = frozenset(
    {"key", "amount", "amount_decimal", "currency", "payment_method", "tenant", "provider_key", "provider_url"}
)
BaseTarget = Launch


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
    of: list[MoneyKind] | None = Field(None, description="What it finds. Charges, if the target can charge.")


class ToolTarget(BaseTarget):
    """Something that charges or refunds through the provider when it is called."""

    kind: Literal["mcp", "http"]
    transport: Literal["stdio", "http"] = "stdio"
    path: UrlPath = Field("/mcp", description="The Streamable HTTP endpoint.")
    discover: bool = Field(False, description="Ask for the newest MCP revision before trying `initialize`.")
    charge: Operation | None = None
    refund: Operation | None = None
    lookup: Lookup | None = None
    outcomes: list[OutcomeRule] = Field(default_factory=list, description="How replies are read. First match wins.")
    recovers_within: Seconds | None = Field(None, description="Seconds after which a retry must get an intent paid.")

    @property
    def stdio(self) -> bool:
        return self.kind == "mcp" and self.transport == "stdio"

    @property
    def operations(self) -> dict[MoneyKind, Operation]:
        declared: dict[MoneyKind, Operation | None] = {"charge": self.charge, "refund": self.refund}
        return {kind: operation for kind, operation in declared.items() if operation}

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        of_a_payment = CALL_PLACEHOLDERS | {"payment_id", "charge_id"}
        calls = {"charge": CALL_PLACEHOLDERS, "refund": of_a_payment, "lookup": of_a_payment}
        return super().placeholders_by_field() | calls

    def looks_up(self, kind: MoneyKind) -> bool:
        if self.lookup is None:
            return False
        if self.lookup.of is not None:
            return kind in self.lookup.of
        if self.lookup.placeholders & {"payment_id", "charge_id"}:
            return kind == "refund"  # A caller whose confirmation was lost knows no id of its charge.
        return kind == ("charge" if self.charge else "refund")

    @model_validator(mode="after")
    def _requests_fit_kind(self) -> Self:
        needed, foreign = ("tool", {"method", "path", "headers", "json_"})
        if self.kind == "http":
            needed, foreign = ("path", {"tool", "arguments"})
        for name, request in (("charge", self.charge), ("refund", self.refund), ("lookup", self.lookup)):
            if request is None:
                continue
            if stray := sorted(foreign & request.model_fields_set):
                key = stray[0].rstrip("_")
                raise Mismatch(f"`{name}` has `{key}`, which a target of kind {self.kind} lacks", name, key)
            if not getattr(request, needed):
                raise Mismatch(f"`{name}` needs `{needed}` in a target of kind {self.kind}", name)
        return self
