"""Text for a terminal. Whatever a target said stays text: it cannot move the cursor or fake a line of ours."""

import os
import re
from collections.abc import Iterable

import click

from paylab.errors import PaylabError

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LABEL_WIDTH = 10


def printable(text: str) -> str:
    """One line, with control characters spelt out."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def coloured(text: str, colour: str) -> str:
    """click takes the colour out again where there is no terminal."""
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def labelled(rows: Iterable[tuple[str, str]]) -> list[str]:
    """The body of a block. A row with no text is left out."""
    return [
        f"  {label if number == 0 else '':<{_LABEL_WIDTH}}{printable(line)}".rstrip()
        for label, text in rows
        for number, line in enumerate(text.split("\n") if text else [])
    ]


def error_block(error: PaylabError) -> str:
    first, _, rest = str(error).partition("\n")
    rows = labelled([("output", rest), ("next", error.next_step)])
    return "\n".join([f"{coloured(error.label, 'red')}  {printable(first)}", *rows])
