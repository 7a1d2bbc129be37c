"""Says what was seen of an observed app. Of its database it shows only names, and the values of the drafted fields."""

import json
from collections import defaultdict
from collections.abc import Iterator

from paylab.checks.answers import refusal_words
from paylab.config.state import Rules
from paylab.observe.drafting import Drafted
from paylab.observe.observer import Observation
from paylab.reports.terminal import labelled, printable
from paylab.trace import events as ev
from paylab.trace.timeline import Timeline

_MOST_NAMED = 12
_MOST_STORIES = 3
_LEFT_OUT = {
    "log": "as logs or queues",
    "unrelated": "since none of their rows follows an order",
    "id": "as ids or free text",
    "time": "as times",
    "bookkeeping": "as bookkeeping",
    "secret": "as possible secrets",
}


def what_was_seen(observation: Observation) -> list[str]:
    drafted = observation.drafted
    changed = sorted({name for played in observation.plays.values() for name in played.changed_tables})
    used = {f"{fit.field.table}.{fit.field.column}" for fit in drafted.fits.values()}
    rows = [
        ("played", ", ".join(name for name, played in observation.plays.items() if played.is_whole)),
        ("changed", _some(changed, _MOST_NAMED)),
        *(
            ("left out", f"{_some(names, _MOST_NAMED)}, {why}")
            for reason, why in _LEFT_OUT.items()
            if (names := sorted(drafted.left_out.get(reason, set()) - used))
        ),
        *(("no rule", f"`{status}`, since {why}. Is that meant?") for status, why in drafted.without_rule.items()),
        *(
            ("no rule", f"the effect `{name}`, since its count did not follow the order.")
            for name in observation.target.effects
            if name not in drafted.fits
        ),
        *(("suspect", each) for each in _conflicts(drafted)),
        *(("note", each) for each in _notes(observation)),
    ]
    return [*_table(drafted), "", *labelled((label, text.replace('"', "").replace("\n", " ")) for label, text in rows)]


def _table(drafted: Drafted) -> list[str]:
    stories: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    order = list(Rules.model_fields)
    for reading in sorted(drafted.readings, key=lambda each: order.index(each.status)):
        fields = (fit.field for fit in drafted.fits.values())
        values = (_shown(each.read(reading)) if each.applies_to(reading) else "" for each in fields)
        stories[reading.status, str(reading.values[0]["net"]), *values][reading.story] = None
    rows = [
        ("the ledger said", "net", *drafted.fits, "seen in"),
        *((*row, _some(list(names), _MOST_STORIES)) for row, names in stories.items()),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [printable("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _conflicts(drafted: Drafted) -> Iterator[str]:
    for name, fit in drafted.fits.items():
        first = {reading.status: (reading, value) for reading, value in reversed(fit.conflicts)}
        for status, (reading, value) in first.items():
            if status in drafted.expect:
                yield (
                    f"in {reading.story}, the ledger said `{status}` and `{name}` was {_shown(value)}. "
                    "The draft does not allow that, so a run will report it."
                )


def _notes(observation: Observation) -> Iterator[str]:
    said: dict[str, list[str]] = defaultdict(list)
    for name, played in observation.plays.items():
        failed = [each for each in Timeline(played.case).refused_for_good if not each.is_declined]
        unknown = (each.detail for each in played.case.of(ev.ProviderAnswered) if each.result == "unmodelled")
        gap = next((f"the app asked for what the lab's provider lacks: {each}" for each in unknown), "")
        for text in filter(None, (played.failure, refusal_words(failed) if failed else "", gap)):
            said[text].append(name)
    return (f"in {_some(names, _MOST_STORIES)}, {text}" for text, names in said.items())


def _shown(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value)


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
