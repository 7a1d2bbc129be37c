"""Reads a trace as a stream, so memory does not grow with the number of cases."""

import json
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from pydantic import ValidationError

from paylab import limits
from paylab.errors import InputError
from paylab.trace.events import FORMAT, CaseAborted, CaseFinished, CaseStarted, Event, RunStarted
from paylab.trace.registry import parse_event

_LINES_PER_BLOCK = 8


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    for number, line in enumerate(iter(lambda: file.readline(limits.TRACE_LINE_BYTES + 1), b""), start=1):
        if len(line) > limits.TRACE_LINE_BYTES:
            raise InputError(f"trace.jsonl line {number} is longer than {limits.TRACE_LINE_BYTES // limits.MIB} MiB.")
        yield line


def read_events(lines: Iterable[bytes]) -> Iterator[Event]:
    for number, line in enumerate(lines, start=1):
        try:
            event = read_line(line, number)
        except (ValueError, RecursionError) as error:
            if not line.endswith(b"\n"):
                return  # A killed run may end in half a line.
            raise InputError(f"trace.jsonl line {number} is not an event: {reason(error)}") from error
        if isinstance(event, RunStarted) and event.format > FORMAT:
            raise InputError(f"The trace has format {event.format}, and this paylab reads up to {FORMAT}.")
        yield event


def read_line(line: bytes, number: int) -> Event:
    fields: Any = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("not a JSON object")
    event = parse_event(fields)
    event.line = number
    return event


def reason(error: Exception) -> str:
    """Why a line or a file could not be read, in one line."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return str(error)[:200]


def by_case(events: Iterable[Event]) -> Iterator[Event | list[Event]]:
    """Yield the run's own events one by one, and each case's as a list once it ends. Unfinished cases come last."""
    unfinished: dict[str, list[Event]] = {}
    for event in events:
        if event.case is None:
            yield event
            continue
        unfinished.setdefault(event.case, []).append(event)
        if isinstance(event, CaseFinished | CaseAborted):
            yield unfinished.pop(event.case)
    yield from unfinished.values()


class TraceIndex:
    """Reads a trace once through, and can then fetch any one case again, at the cost of a few bytes for each line."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        # Where the first line of each block starts.
        self._offsets = array("Q")
        # The line numbers of each play of a case. An exploration may play one schedule several times.
        self._plays: dict[str, tuple[array[int], ...]] = {}

    def events(self) -> Iterator[Event]:
        for event in read_events(self._measured_lines()):
            if event.case is not None:
                plays = self._plays.get(event.case, ())
                if isinstance(event, CaseStarted) or not plays:
                    self._plays[event.case] = plays = (*plays, array("I"))
                plays[-1].append(event.line)
            yield event

    def case_lines(self, case: str, holding: int | None = None) -> dict[int, bytes]:
        """Of the play that has the line `holding`, or else of the last."""
        plays, found = self._plays[case], {}
        for number in next((play for play in plays if holding in play), plays[-1]):
            block, within = divmod(number - 1, _LINES_PER_BLOCK)
            self._file.seek(self._offsets[block])
            found[number] = next(islice(lines_of(self._file), within, None))
        return found

    def _measured_lines(self) -> Iterator[bytes]:
        offset = 0
        for index, line in enumerate(lines_of(self._file)):
            if not index % _LINES_PER_BLOCK:
                self._offsets.append(offset)
            offset += len(line)
            yield line
