"""The file of `paylab sequence`: deliveries, each with the state that is expected after it."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from paylab import limits
from paylab.config.document import Document, nearest
from paylab.config.model import FileModel, Model, Name, Seconds
from paylab.config.state import Rule, Scheme
from paylab.trace.order_events import Signing


class SequenceStep(Model):
    name: Name
    event: dict[str, Any] | None = Field(None, description="What is delivered. Without one, the state is only read.")
    again: str | None = Field(None, description="The name of an earlier step, whose event is delivered once more.")
    signing: Signing = "valid"
    order: str | None = Field(None, description="Whose state is read. By default that of `again`, or the file's.")
    expect: Rule = Field(description="By field. A list means any of.")

    @property
    def verb(self) -> str:
        return "send"

    @property
    def settings(self) -> Self:
        return self

    @property
    def label(self) -> str:
        return self.name

    @model_validator(mode="after")
    def _has_one_event(self) -> Self:
        if self.event is not None and self.again:
            raise ValueError("a step has `event` or `again`, not both")
        if self.event is None and not self.again and self.signing != "valid":
            raise ValueError("`signing` needs an `event` to sign")
        event_id = (self.event or {}).get("id")
        if self.event is not None and not (isinstance(event_id, str) and event_id.isascii() and event_id.isprintable()):
            raise ValueError("an event needs an `id`, in plain ASCII text")
        return self


class Sequence(FileModel):
    name: Name = "sequence"
    asks: str = Field("", description="The question that it puts to the app, in a sentence or two.")
    order: str = "order-1"
    signature: Scheme = Field("both", description="Whose signature headers a delivery carries.")
    timeout: Seconds = Field(10, description="Seconds that one request to the adapter may take.")
    settle_timeout: Seconds = Field(5, description="Seconds for which an unsettled snapshot is asked for again.")
    steps: list[SequenceStep] = Field(min_length=1, max_length=limits.STEPS)


def load_sequence(path: Path) -> Sequence:
    """Every step comes back with its own `event` and `order`."""
    document = Document(path)
    sequence = document.validate(Sequence, document.data)
    earlier: dict[str, SequenceStep] = {}
    for index, step in enumerate(sequence.steps):
        if step.name in earlier:
            raise document.error(("steps", index, "name"), f"an earlier step is also named `{step.name}`.")
        if step.again:
            first = earlier.get(step.again)
            if first is None or first.event is None:
                named = [name for name, each in earlier.items() if each.event]
                hint = nearest(step.again, named) if named else ""
                raise document.error(("steps", index, "again"), f"no earlier event is named `{step.again}`. {hint}")
            step.event, step.order = first.event, step.order or first.order
        step.order = step.order or sequence.order
        earlier[step.name] = step
    if not any(step.event for step in sequence.steps):
        raise document.error(("steps",), "no step has an `event`, so there is nothing to judge.")
    return sequence
