"""What came of one request of a flow, or of a command, and the values in it."""

import json
import re
from dataclasses import dataclass
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import unquote

from jsonpointer import JsonPointerException, resolve_pointer

from paylab.clients.http import Answer
from paylab.config.flows import Source
from paylab.play.excerpts import gist_of


@dataclass(frozen=True)
class Reply:
    # One for the request, and one for each redirect that was followed. A command's has what it printed.
    answers: list[Answer]
    # The path and query of the last of them.
    url: str = ""
    exit_code: int | None = None

    @property
    def status(self) -> int | None:
        """A redirect is a good answer, wherever it leads."""
        return self.answers[0].status

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 or (self.status is not None and self.status < 400)

    @property
    def ends_well(self) -> bool:
        last = self.answers[-1].status
        return self.exit_code == 0 or (last is not None and last < 400)

    @property
    def answer(self) -> str:
        return str(self.status or "no reply") if self.exit_code is None else f"exit code {self.exit_code}"

    @property
    def shown(self) -> str:
        last = self.answers[-1]
        led_to = f"it led to {self.url}, which answered {last.status or 'nothing'}: " if self.answers[1:] else ""
        return led_to + gist_of(last.body)

    def value(self, source: Source, cookies: CookieJar) -> Any:
        """None if it has none there. The last of its answers that has one counts."""
        if source.cookie is not None:
            found: list[Any] = [unquote(each.value or "") for each in cookies if each.name == source.cookie]
        else:
            found = [self.url] if source.url else [_in_answer(answer, source) for answer in self.answers]
        if source.pattern is not None:
            matches = (re.search(source.pattern, str(each)) for each in found if each is not None)
            found = [match[1] for match in matches if match]
        return next((each for each in reversed(found) if each is not None), None)


def _text(answer: Answer) -> str:
    return answer.body.decode("utf-8-sig", errors="replace")


def _in_answer(answer: Answer, source: Source) -> Any:
    if source.header is not None:
        return answer.headers.get(source.header.lower())
    if source.field is not None:
        return _field(_text(answer), source.field)
    if source.json_ is None and source.pattern is not None:
        return _text(answer)
    try:
        return resolve_pointer(json.loads(_text(answer)), source.json_ or "")
    except (ValueError, RecursionError, JsonPointerException):
        return (_text(answer).strip() or None) if source.json_ is None else None


def _field(page: str, name: str) -> str | None:
    from bs4 import BeautifulSoup

    for element in BeautifulSoup(page, "html.parser").find_all(["input", "button", "meta"], attrs={"name": name}):
        if (value := element.get("content" if element.name == "meta" else "value")) is not None:
            return str(value)
    return None
