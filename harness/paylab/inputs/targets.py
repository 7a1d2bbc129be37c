"""The shape of a target in `paylab.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, StrictBool, model_validator

from paylab.inputs import placeholders
from paylab.inputs.database import (
    NAME_PLACEHOLDER,
    PostgresUrl,
    check_query,
    parse_database,
    rename_in_argv,
    rename_in_env,
)
from paylab.inputs.model import Argv, Mismatch, Model
from paylab.vocabulary import Invariant, LookupOutcome, MoneyKind, ReportedOutcome

Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
HostName = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$")]
_Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Method = Annotated[
    _Method,
    BeforeValidator(
        lambda value: value.upper() if isinstance(value, str) else value,
        json_schema_input_type=Literal[_Method, "get", "post", "put", "patch", "delete"],
    ),
]
UrlPath = Annotated[str, Field(pattern=r"^/")]
Barrier = Annotated[str, AfterValidator(check_query)]

START_PLACEHOLDERS = frozenset({"provider_url", "provider_direct_url", "provider_key", "state_dir", "host", "port"})
DATABASE_PLACEHOLDERS = frozenset({"database_url", "database_name"})
CALL_PLACEHOLDERS = frozenset(
    {"key", "amount", "amount_decimal", "currency", "payment_method", "tenant", "provider_key", "provider_url"}
)


def _database(text: str) -> str:
    parse_database(text)
    return text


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


class Reference(Model):
    """What a reference target is expected to show. It is compared with the findings after they are judged."""

    about: str = ""
    flawed: bool = False
    caught_by: dict[str, Invariant] = Field(default_factory=dict, description="Scenario, and the invariant it breaks.")
    holds: list[str] = Field(default_factory=list, description="Scenarios that hold in spite of the flaw.")


class BaseTarget(Model):
    command: Argv | None = Field(None, description="Starts the target in the process runtime.")
    service: str | None = Field(None, description="The target's Compose service.")
    builtin: Argv | None = Field(None, description="One of paylab's own packages, and its arguments.")
    provider: Literal["stripe", "native"] = Field("stripe", description="The dialect that the target speaks.")
    env: dict[str, str] = Field(default_factory=dict)
    port: Port | None = Field(None, description="For a target that cannot be told to listen on {port}.")
    ready: UrlPath | None = Field(None, description="A path that answers 2xx once the target is up.")
    headers: dict[str, str] = Field(default_factory=dict, description="Sent with every HTTP request to the target.")
    intercept: list[HostName] = Field(default_factory=list, description="HTTPS hosts to lead into the proxy.")
    allow_ports: list[Port] = Field(default_factory=list, description="Loopback ports that the target may reach.")
    sidecars: list[str] = Field(default_factory=list, description="Compose services made anew beside the target.")
    setup: Argv | None = Field(None, description="Runs once. Each case starts from a copy of the result.")
    database: Annotated[str, AfterValidator(_database)] | None = Field(None, description="A SQLite or PostgreSQL URL.")
    settled: Barrier | None = Field(None, description="SQL that is true once no background work is left.")
    timeout: Seconds = Field(30, description="Seconds that a call, a delivery or settling may take.")
    start_timeout: Seconds = Field(30, description="Seconds that starting may take.")
    setup_timeout: Seconds = Field(600, description="Seconds that `setup` may take.")
    skip: list[str] = Field(default_factory=list, description="Globs of scenarios to list as not covered.")
    reference: Reference | None = None

    _name: str = PrivateAttr("")
    _folder: Path = PrivateAttr(Path())

    @property
    def name(self) -> str:
        return self._name

    @property
    def folder(self) -> Path:
        """Where its commands run: the folder of the config file."""
        return self._folder

    @property
    def family(self) -> str:
        """Which scenarios are for it: `tool` or `app`."""
        return "tool"

    @property
    def stdio(self) -> bool:
        """Whether the driver speaks over the target's stdin and stdout. Every other target listens on a port."""
        return False

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        at_start = START_PLACEHOLDERS | DATABASE_PLACEHOLDERS if self.database else START_PLACEHOLDERS
        known = dict.fromkeys(("command", "builtin", "setup", "env"), at_start)
        return known | {"database": frozenset({"state_dir"}), "headers": frozenset({"provider_key"})}

    def place(self, name: str, folder: Path) -> Self:
        self._name, self._folder = name, folder
        return self

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if not (self.command or self.service or self.builtin):
            raise ValueError("a target needs `command`, or `service` under Compose")
        if self.settled and not self.database:
            raise Mismatch("`settled` needs `database`, to say where the query runs", "settled")
        return self

    @model_validator(mode="after")
    def _uses_throwaway_database(self) -> Self:
        """On a server that outlives the case, each case gets a database under a new name."""
        url = parse_database(self.database) if self.database else None
        if not isinstance(url, PostgresUrl) or url.host in self.sidecars:
            return self
        self.env = rename_in_env(self.env, url.name)
        for field in ("command", "builtin", "setup"):
            if argv := getattr(self, field):
                setattr(self, field, rename_in_argv(argv, url.name))
        for field in ("command", "builtin", "setup"):
            argv = getattr(self, field)
            if argv and not placeholders.names([self.env, argv]) & DATABASE_PLACEHOLDERS:
                raise ValueError(
                    f"each case gets a throwaway copy of the database `{url.name}`, and nothing tells `{field}` its "
                    f"name. In `env`, give the URL as `{{database_url}}`, or the name as `{NAME_PLACEHOLDER}`"
                )
        return self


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
