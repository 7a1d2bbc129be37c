"""The base of every model that users fill in, and the value types that they share."""

import re
import shlex
import unicodedata
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from paylab.config.placeholders import as_text
from paylab.config.typo_hints import shortened

# Keys for other readers of a file: an editor's schema, and `x-` blocks that only hold anchors.
FOREIGN_KEY = r"^(\$schema$|x-)"
# With its suffixes a name must fit a file name's 255 bytes.
_NAME_BYTES = 200
# The most that the provider takes, as Stripe does.
MOST_MINOR_UNITS = 99_999_999
_SINGLE_QUOTED = re.compile(r"'[^']*'")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`\\*~\n]|^\s*\w+=")
# A list of texts that has only one may be written as that text.
ONE_OR_A_LIST = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=list[str] | str
)
LOWER_CASED = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Mismatch(ValueError):
    """From a check across a model's keys. `place` leads from the model to the key whose line is to be named."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class Model(BaseModel):
    # A misspelt key must be an error: ignoring it would test something else than the user meant.
    model_config = ConfigDict(extra="forbid", defer_build=True, serialize_by_alias=True)
    # The key whose text may be written in the place of the whole mapping, as a fault's `kind` may.
    main_key: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _normalised(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {cls.main_key: value} if cls.main_key and isinstance(value, str) else value
        # `env:` with all of its entries commented out has none.
        blocks = {name for name, field in cls.model_fields.items() if field.default_factory}
        return {key: item for key, item in value.items() if item is not None or key not in blocks}


class FileModel(Model):
    """The top level of a file."""

    @model_validator(mode="before")
    @classmethod
    def _without_foreign_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if not re.match(FOREIGN_KEY, key)}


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
        return next(iter(self.__pydantic_fields_set__))

    @property
    def settings(self) -> Any:
        return getattr(self, self.verb)


def _minor_units(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, list | dict) or value is None:
        raise ValueError("an amount is a whole number of minor units, such as cents: write 1000 for 10.00")
    typed = shortened(f"{value:.2f}" if isinstance(value, float) and round(value, 2) == value else as_text(value))
    if re.fullmatch(r"[0-9]+", typed):
        return int(typed)
    hint = "write 1000 for 10.00"
    if decimal := re.fullmatch(r"\D{0,4}([0-9]+[.,][0-9]{1,2})\D{0,4}", typed):
        hint = f"write {Decimal(decimal[1].replace(',', '.')) * 100:.0f} for {decimal[1]}"
    raise ValueError(f"the amount `{typed}` is not a whole number of minor units, such as cents: {hint}")


def _words(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    value = value.strip()
    if _SHELL_SYNTAX.search(_SINGLE_QUOTED.sub("", value)):
        raise ValueError("no shell reads this command. Give its words as a list, or write [sh, -c, '...'] for a shell")
    try:
        return shlex.split(value)
    except ValueError as error:
        raise ValueError("a quote in this command never closes. Give its words as a list") from error


def is_name_character(character: str) -> bool:
    # macOS stores an accent as a mark of its own.
    return character.isalnum() or character in "-_. " or unicodedata.category(character).startswith("M")


def _name(value: str) -> str:
    if len(value) > 100 or len(value.encode(errors="replace")) > _NAME_BYTES:
        raise ValueError(f"the name `{shortened(value)}` is too long. It has up to 100 characters")
    if not value[:1].isalnum() or not all(map(is_name_character, value)):
        raise ValueError(f"the name `{value}` should be a letter or digit, then those, spaces, `-`, `_` and `.`")
    return value


def _currency(value: str) -> str:
    if not (len(value) == 3 and value.isascii() and value.isalpha()):
        raise ValueError(f"the currency `{shortened(value)}` should be a three-letter code, such as usd")
    return value.lower()


MinorUnits = Annotated[int, Field(gt=0, le=MOST_MINOR_UNITS), BeforeValidator(_minor_units)]
Argv = Annotated[list[str], Field(min_length=1), BeforeValidator(_words, json_schema_input_type=list[str] | str)]
Currency = Annotated[str, AfterValidator(_currency)]
# Names end up in file names, so they hold no separators.
Name = Annotated[str, AfterValidator(_name)]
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
