"""The parts of a reply or of a log that a finding shows."""

import itertools
import re

import click

# Node prints an error's stack and fields after its message.
_OUTPUT_LINES = 30
_LINE_CHARACTERS = 300
# Compact JSON has no spaces, so a quote ends a word too. Enough of a longer secret is left to recognise it.
_LAST_WORD = re.compile(r'(?<![^\s"])[^\s"]{0,100}\Z')
_PAGE = re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE)
_TRACEBACK = "Traceback (most recent call last)"


def start_of(line: str) -> str:
    """Cut between words, since half of a secret would not be recognised as one."""
    return line if len(line) <= _LINE_CHARACTERS else _LAST_WORD.sub("...", line[:_LINE_CHARACTERS], count=1)


def gist_of(body: bytes) -> str:
    """On one line. Of an HTML page it is the text, which begins with the title."""
    text = body.decode("utf-8-sig", errors="replace")
    if _PAGE.match(text):
        # It takes a tenth of a second to import, which most targets can do without.
        from bs4 import BeautifulSoup

        text = BeautifulSoup(text, "html.parser").get_text(" ")
    return start_of(" ".join(text.split()))


def last_lines(text: str) -> str:
    """A framework's traceback is longer than this, so its heading is kept, to say what the lines are."""
    distinct = [start_of(line) for line, _ in itertools.groupby(click.unstyle(text).strip().splitlines())]
    earlier, last = distinct[:-_OUTPUT_LINES], distinct[-_OUTPUT_LINES:]
    is_inside = any(line.startswith('  File "') for line in last[:3])
    heading = [line for line in earlier if is_inside and _TRACEBACK in line][-1:]
    return "\n".join([*heading, *["..."][: len(earlier)], *last])
