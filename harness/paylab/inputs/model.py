"""The base of every model that users fill in, and the value types that they share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Model(BaseModel):
    # A misspelt key must be an error: ignoring it would test something else than the user meant.
    model_config = ConfigDict(extra="forbid", defer_build=True, serialize_by_alias=True)


def _minor_units(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and value.isascii() and value.isdigit():
        return int(value)
    shown = f"{value:.2f}" if isinstance(value, float) else value
    hint = f"write {round(value * 100)}" if isinstance(value, float) else "write 1000 for 10.00"
    raise ValueError(f"the amount `{shown}` is not a whole number of minor units, such as cents: {hint}")


def _name(value: str) -> str:
    if not value[:1].isalnum() or len(value) > 100 or not all(each.isalnum() or each in "-_. " for each in value):
        raise ValueError(f"the name `{value[:100]}` should be up to 100 letters, digits, spaces, `-`, `_` and `.`")
    return value


def _currency(value: str) -> str:
    if not (len(value) == 3 and value.isascii() and value.isalpha()):
        raise ValueError(f"the currency `{value}` should be a three-letter code, such as usd")
    return value.lower()


MinorUnits = Annotated[int, BeforeValidator(_minor_units), Field(gt=0)]
Currency = Annotated[str, AfterValidator(_currency)]
# Names end up in file names, so they hold no separators.
Name = Annotated[str, AfterValidator(_name)]
