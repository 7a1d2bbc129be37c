"""What the player needs of the place where a case is played: a stage, or a sequence's adapter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from paylab.trace import events as ev
from paylab.trace.writer import Recorder


class Context(ABC):
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.step = 0
        # Set in a scenario that is repeated to sample a race.
        self.try_number: int | None = None

    def begin_step(self, label: str) -> None:
        self.step += 1
        self.recorder.record(ev.StepBegan(step=self.step, label=label, try_number=self.try_number))

    def tries(self) -> Iterator[None]:
        """Yields once for each time that the steps are to be taken."""
        yield

    @abstractmethod
    def observe(self) -> None:
        """Record how things stand after a step."""

    @abstractmethod
    def finish(self) -> None:
        """End every fault, and record how things stand then."""

    @abstractmethod
    def break_off(self) -> None:
        """As `finish`, where the target cannot or need not go on."""
