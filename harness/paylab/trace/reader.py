"""Reads a trace as a stream, so memory does not grow with the number of cases."""

import json
from collections.abc import Iterable, Iterator

from paylab.errors import InputError
from paylab.trace.events import FORMAT, CaseAborted, CaseFinished, Event, RunStarted
from paylab.trace.registry import parse_event


def read_events(lines: Iterable[bytes]) -> Iterator[Event]:
    for number, line in enumerate(lines, start=1):
        try:
            fields = json.loads(line)
            if not isinstance(fields, dict):
                raise ValueError("not a JSON object")
            event = parse_event(fields)
        except (ValueError, RecursionError) as error:
            if not line.endswith(b"\n"):
                return  # A killed run may end in half a line.
            raise InputError(f"trace.jsonl line {number} is not an event: {error}") from error
        if isinstance(event, RunStarted) and event.format > FORMAT:
            raise InputError(f"The trace has format {event.format}, and this paylab reads up to {FORMAT}.")
        event.line = number
        yield event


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
