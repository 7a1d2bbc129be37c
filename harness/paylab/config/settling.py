"""`settled`: how the lab knows that a target has no background work left."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag

from paylab.config.database import check_query
from paylab.config.flows import Reader
from paylab.config.model import Model, Seconds


class Delay(Model):
    """The target is taken to have settled once nothing has happened for this long."""

    after: Seconds

    def __str__(self) -> str:
        return f"{self.after:g} s in which nothing happens"


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return "<reader>" if value.keys() & {"path", "command"} else "<delay>"
    return "<reader>" if isinstance(value, Reader) else "<delay>" if isinstance(value, Delay) else "<sql>"


def _from_seconds(value: Any) -> Any:
    return {"after": value} if type(value) in (int, float) else value


if TYPE_CHECKING:
    Settled = str | Reader | Delay
else:
    _Written = Annotated[
        Annotated[str, AfterValidator(check_query), Tag("<sql>")]
        | Annotated[Reader, Tag("<reader>")]
        | Annotated[Delay, Tag("<delay>")],
        Discriminator(_shape),
    ]
    Settled = Annotated[_Written, BeforeValidator(_from_seconds)]
