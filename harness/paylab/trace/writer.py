"""Appends events to `trace.jsonl` as they happen, from any thread."""

import json
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from paylab.errors import LabError
from paylab.trace.events import Event
from paylab.trace.redact import Redactor

E = TypeVar("E", bound=Event)


class TraceWriter:
    def __init__(self, path: Path, redactor: Redactor) -> None:
        self.redactor = redactor
        self._file = path.open("xb")
        self._lock = threading.Lock()
        self._lines = 0
        self._began_ns = time.monotonic_ns()
        self._began_utc = datetime.now(UTC)

    def write(self, event: E, clock_ns: int | None = None) -> E:
        """Returns the event as a reader will see it, so a live verdict and a later one rest on the same facts."""
        event.ms = round(((clock_ns or time.monotonic_ns()) - self._began_ns) / 1e6, 3)
        event.utc = (self._began_utc + timedelta(milliseconds=event.ms)).isoformat(timespec="milliseconds")
        fields = event.model_dump(mode="json")
        safe = self.redactor.event(fields)
        written = event if safe == fields else type(event).model_validate(safe)
        line = json.dumps({"type": event.type, **safe}).encode() + b"\n"
        with self._lock:
            try:
                self._file.write(line)
                self._file.flush()
            except (OSError, ValueError) as error:
                raise LabError(f"The trace could not be written to {self._file.name}: {error}") from error
            self._lines += 1
            written.line = self._lines
        return written

    def close(self) -> None:
        with self._lock:
            self._file.raw.close()


class Recorder:
    """One case's part of the trace."""

    def __init__(self, writer: TraceWriter, case: str) -> None:
        self.case = case
        self.events: list[Event] = []
        self._writer = writer

    def record(self, event: E, clock_ns: int | None = None) -> E:
        event.case = self.case
        written = self._writer.write(event, clock_ns)
        self.events.append(written)
        return written

    def of(self, model: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, model)]
