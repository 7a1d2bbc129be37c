"""A fault as a scenario has it, and the steps that it may wait for."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from paylab.config.ask import Ask
from paylab.config.document import nearest
from paylab.config.model import BaseStep, Method, Mismatch, Model
from paylab.faults.table import AGENT_HOPS, FAULTS, FaultType, Hop

if TYPE_CHECKING:
    FaultKind = str
else:
    FaultKind = Literal[*FAULTS]

# Long enough for the request to get through on a busy machine, short enough to keep a case quick.
DEFAULT_HOLD_MS = 60
Position = Annotated[StrictInt, Field(ge=1, le=1000)]
IfUnsent = Literal["inconclusive", "skipped", "held"]
_WHILE_A_STATEMENT = ("kill", "kill_worker", "cancel")
_OF_EVERY_FAULT = frozenset({"kind", "hop", "if_unsent", "while_held"})


class RequestPattern(Model):
    method: Method | None = None
    path: str | None = Field(None, description="A glob, where * is one path segment.")
    nth: Position = Field(1, description="Which of the matching requests comes first.")


def _request_choice(value: Any) -> Any:
    if isinstance(value, str) and value not in (words := ("commit", "any", "each", "write")):
        raise ValueError(f"`request` cannot be `{value}`. {nearest(value, words)}")
    return value


RequestChoice = Annotated[
    Literal["commit", "any", "each", "write"] | Position | RequestPattern, BeforeValidator(_request_choice)
]


class StatementPattern(Model):
    sql: str = Field(pattern=r"\w", description="With `?` for each value. If it ends in `...`, it is only the start.")
    after: str | None = Field(None, description="The last statement before it in its transaction that touches a table.")
    nth: Position = Field(1, description="Which of the matching statements of the step.")
    at: Literal["start", "commit", "rows"] = Field(
        "start",
        description="`commit` is between a lone statement and its own commit. `rows` takes only an answer with rows.",
    )


StatementChoice = Annotated[
    Literal["each"] | StatementPattern,
    BeforeValidator(
        lambda value: {"sql": value} if isinstance(value, str) and value != "each" else value,
        json_schema_input_type=str | StatementPattern,
    ),
]


class Fault(Model):
    main_key = "kind"

    kind: FaultKind
    hop: Hop | None = Field(None, description="The connection that it hits. By default the one to the provider.")
    request: RequestChoice = Field("commit", description="`commit`, `each` and a number refer to the baseline.")
    statement: StatementChoice = Field("each", description="On the database hop. `each` refers to a rehearsal.")
    attempts: Literal["call"] | Position = Field("call", description="How many requests it takes. A hold takes one.")
    and_later: bool = Field(False, description="Also take every later request, whatever its method and path.")
    hold_ms: int = Field(DEFAULT_HOLD_MS, ge=10, le=60_000, description="How long a loss is silent before it closes.")
    keep_bytes: int = Field(40, description="Of a cut response. A negative number counts from the baseline's end.")
    status: Literal[401, 429, 500, 503] = Field(500, description="Of `error-before-commit`.")
    stored: bool = Field(False, description="Whether the key keeps an `error-before-commit`.")
    if_unsent: IfUnsent = Field("inconclusive", description="What the case is if the target never sends the request.")

    @property
    def type(self) -> FaultType:
        return FAULTS[self.kind]

    @property
    def on_hop(self) -> Hop:
        return self.hop or ("database" if "statement" in self.model_fields_set else self.type.hops[0])

    @property
    def is_unaimed(self) -> bool:
        """Whether its statements are yet to be learnt. The scenario is then played without it, as a rehearsal."""
        return self.on_hop == "database" and self.statement == "each"

    @property
    def has_rivals(self) -> bool:
        """Whether it holds a statement while the steps up to the next `release` are taken."""
        return self.on_hop == "database" and self.type.holds == "must" and not self.held_steps

    @property
    def held_steps(self) -> list["HeldStep"]:
        return []

    @property
    def waits(self) -> bool:
        """Whether it keeps one message until the player lets go.

        An answer to the lab itself is lost only once the target has given it, so its work is known to be over.
        """
        loses_answer = self.on_hop != "provider" and self.type.toxics == (("timeout", "downstream"),)
        return loses_answer or self.type.holds == "must" or bool(self.held_steps)

    @property
    def unused_settings(self) -> list[str]:
        takes = self.type.settings
        if self.waits or self.on_hop not in ("provider", "model"):
            takes = frozenset({"statement"}) if self.on_hop == "database" else takes & {"request"}
        return sorted(self.model_fields_set - takes - _OF_EVERY_FAULT)

    def no_such_setting(self, setting: str) -> str:
        how = f" on the {self.on_hop} hop" if self.on_hop != "provider" else " as a hold"
        return f"{self.kind}{how if setting in self.type.settings else ''} takes no `{setting}`"

    @model_validator(mode="after")
    def _fits_its_hop(self) -> Self:
        if self.on_hop not in self.type.hops:
            others = ", ".join(kind for kind, each in FAULTS.items() if self.on_hop in each.hops)
            raise Mismatch(f"the {self.on_hop} hop cannot suffer {self.kind}. Choose from: {others}", "hop")
        at = self.statement.at if isinstance(self.statement, StatementPattern) else "start"
        if (at == "rows" and self.type.stops != "response") or (at == "commit" and self.type.raises):
            raise Mismatch(f"{self.kind} cannot happen `at: {at}`", "statement", "at")
        # The first release had neither `hop` nor the database hop. For its files, the loader only warns.
        for setting in self.unused_settings if self.hop or self.on_hop == "database" else []:
            raise Mismatch(self.no_such_setting(setting), setting)
        return self


class HeldStep(BaseStep):
    call: Ask | None = None
    lookup: Ask | None = None
    kill: Literal["target", "agent"] | None = Field(None, description="Of an agent, `target` is its tool.")
    kill_worker: str | None = Field(None, description="Its name, or `each`.")
    cancel: Literal["call"] | None = None
    deliver: Literal["events"] | None = Field(None, description="Every event that has not been sent yet.")
    redeliver: Literal["events"] | None = Field(
        None, description="Every event that has been sent and not acknowledged."
    )
    fail_writes: Literal[True] | None = Field(None, description="The target's writes fail until the step ends.")

    @classmethod
    def bare(cls, verb: str) -> Any:
        alone = {"kill": "target", "cancel": "call", "deliver": "events", "redeliver": "events", "fail_writes": True}
        return "each" if verb == "kill_worker" else alone.get(verb, {})


class StepFault(Fault):
    """A fault that lasts for one step."""

    while_held: list[HeldStep] = Field(default_factory=list, max_length=10, description="Steps to take in the hold.")

    @property
    def held_steps(self) -> list[HeldStep]:
        return self.while_held

    @model_validator(mode="after")
    def _holds_have_steps(self) -> Self:
        if self.while_held and self.type.holds == "never":
            able = sorted(kind for kind, each in FAULTS.items() if each.holds != "never")
            raise ValueError(f"`while_held` needs one of {', '.join(able)}, not {self.kind}")
        if self.on_hop == "database" and any(step.verb not in _WHILE_A_STATEMENT for step in self.while_held):
            message = f"on the database hop, `while_held` takes only {', '.join(_WHILE_A_STATEMENT)}"
            raise Mismatch(f"{message}. Write rivals as the next steps, and then `release`", "while_held")
        if self.type.holds == "must" and not (self.while_held or self.has_rivals):
            raise ValueError(f"{self.kind} needs `while_held`, the steps after which it lets go")
        return self


class OrderFault(StepFault):
    """On a checkout or a delivery, in which a target need not call the provider at all."""

    request: RequestChoice = Field(
        "any", description="A number counts the step's requests. `commit` is the one of a checkout that pays or opens."
    )
    if_unsent: IfUnsent = Field("skipped", description="What the case is if the target never sends the request.")

    @model_validator(mode="after")
    def _expects_its_statement(self) -> Self:
        """One that was named by hand and never comes is more likely mistyped or renamed than of no concern."""
        if isinstance(self.statement, StatementPattern) and "if_unsent" not in self.model_fields_set:
            self.if_unsent = "inconclusive"
        return self

    @model_validator(mode="after")
    def _needs_no_call(self) -> Self:
        if self.on_hop in ("caller", *AGENT_HOPS) or any(step.cancel for step in self.while_held):
            raise ValueError(f"`{'cancel' if self.while_held else self.kind}` belongs in the `faults` of a call")
        if self.keep_bytes < 1:
            raise Mismatch("`keep_bytes` must be positive, except on a call", "keep_bytes")
        return self
