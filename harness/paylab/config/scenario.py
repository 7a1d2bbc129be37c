"""What all scenario files share: their heading, their faults and the way a step is written."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from paylab.config.document import nearest
from paylab.config.launch import Method
from paylab.config.model import FileModel, Model, Name
from paylab.trace.vocabulary import FaultKind

# Long enough for the request to get through on a busy machine, short enough to keep a case quick.
DEFAULT_HOLD_MS = 60
Position = Annotated[StrictInt, Field(ge=1, le=1000)]


class RequestPattern(Model):
    method: Method | None = None
    path: str | None = Field(None, description="A glob, where * is one path segment.")
    nth: Position = Field(1, description="Which of the matching requests comes first.")


def _request_choice(value: Any) -> Any:
    if isinstance(value, str) and value not in (words := ("commit", "any", "each")):
        raise ValueError(f"`request` cannot be `{value}`. {nearest(value, words)}")
    return value


class Fault(Model):
    kind: FaultKind
    request: Annotated[
        Literal["commit", "any", "each"] | Position | RequestPattern, BeforeValidator(_request_choice)
    ] = Field("commit", description="`commit`, `each` and a number refer to the requests of the target's baseline.")
    attempts: Literal["call"] | Position = Field("call", description="How many requests it takes. A hold takes one.")
    and_later: bool = Field(False, description="Also take every later request, whatever its method and path.")
    hold_ms: int = Field(DEFAULT_HOLD_MS, ge=10, le=60_000, description="How long a loss is silent before it closes.")
    keep_bytes: int = Field(40, description="Of a cut response. A negative number counts from the baseline's end.")
    status: Literal[401, 429, 500, 503] = Field(500, description="Of `error-before-commit`.")
    stored: bool = Field(False, description="Whether the key keeps an `error-before-commit`.")
    if_unsent: Literal["inconclusive", "skipped", "held"] = Field(
        "inconclusive", description="What the case counts as if the target never sends the request."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_kind(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value


class BaseStep(Model):
    """One verb, written alone (`- retry`) or with its settings (`- retry: {amount: 1500}`)."""

    @classmethod
    def bare(cls, verb: str) -> Any:
        """The settings of a verb that is written alone."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _from_verb(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {value: None}
        if isinstance(value, dict):
            return {verb: cls.bare(verb) if settings is None else settings for verb, settings in value.items()}
        return value

    @model_validator(mode="after")
    def _one_verb(self) -> Self:
        if len(self.model_fields_set) != 1:
            verbs = ", ".join(sorted(self.model_fields_set)) or "none"
            raise ValueError(f"a step has one verb, and this has {verbs}. Start each step with `-`")
        return self

    @property
    def verb(self) -> str:
        return next(iter(self.model_fields_set))


class Scenario(FileModel):
    name: Name
    asks: str = Field("", description="The question that it puts to a target, in a sentence or two.")
    suite: Name = "custom"
    assumes: str | None = Field(None, description="For a scenario beyond the contract: whose assumption it breaks.")

    @property
    def family(self) -> str:
        """Which kinds of target it is for: `tool` or `app`."""
        kind: str = get_args(type(self).model_fields["kind"].annotation)[0]
        return kind

    @property
    @abstractmethod
    def all_faults(self) -> Sequence[Fault]: ...

    @property
    def definition(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)
