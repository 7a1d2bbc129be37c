"""Sends the requests of a flow as a browser would, and runs its commands."""

import json
from collections.abc import Mapping
from functools import partial
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import quote, urlencode, urljoin, urlsplit

from paylab.clients.http import Answer, Endpoint, new_cookies
from paylab.config.flows import FlowRequest, Message
from paylab.config.placeholders import as_text, fill, fill_text, names
from paylab.errors import TargetError
from paylab.play.host import Host
from paylab.play.replies import Reply

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_KEEP_THE_METHOD = (307, 308)
_OWN_NAMES = ("localhost", "127.0.0.1", "0.0.0.0", "::1")


class Visitor:
    def __init__(
        self, host: Host, endpoint: Endpoint | None, values: Mapping[str, Any], cookies: CookieJar | None = None
    ) -> None:
        """With no `endpoint`, the target does not listen, and only commands can be run."""
        self._host, self._endpoint, self._values = host, endpoint, dict(values)
        self.cookies = new_cookies() if cookies is None else cookies
        self.saved: dict[str, Any] = {}

    def send(self, message: Message) -> Reply:
        """May be called from any thread."""
        if message.command:
            output = self._host.execute(message.command, self._values | self.saved)
            return Reply([Answer(None, output.stdout)], exit_code=output.code)
        if self._endpoint is None:
            raise TargetError(f"the target serves no HTTP, so it cannot be sent {message}")
        values = self._host.all_values | self._values | self.saved
        method, url = str(message.method), _url(str(message.path), values)
        headers = {name: fill_text(text, values) for name, text in message.headers.items()}
        content_type, body = _body(message, values)
        answers: list[Answer] = []
        while True:
            sent = ({"Content-Type": content_type} if content_type else {}) | headers
            answers.append(answer := self._host.request(self._endpoint, method, url, sent, body, self.cookies))
            next_url = self._within_the_app(url, answer) if message.follow else None
            if next_url is None or len(answers) > _MOST_REDIRECTS:
                return Reply(answers, url)
            url = next_url
            if answer.status not in _KEEP_THE_METHOD:
                method, content_type, body = "GET", "", ""

    def values_in(self, request: FlowRequest, reply: Reply, flow_name: str) -> dict[str, Any]:
        found = {name: reply.value(source, self.cookies) for name, source in request.saves.items()}
        for name, value in found.items():
            if not isinstance(value, str | int | float) or (
                isinstance(value, bool) and name in ("order", "payment_id")
            ):
                raise TargetError(f"the reply to {flow_name} has no `{name}` at {request.saves[name]}: {reply.shown}")
        return found

    def _within_the_app(self, url: str, answer: Answer) -> str | None:
        """Where a redirect leads, unless that is another site, such as the provider's page."""
        assert self._endpoint is not None
        if answer.status not in _REDIRECTS or "location" not in answer.headers:
            return None
        own = urlsplit(f"http://{self._endpoint.headers['Host']}")
        try:
            to = urlsplit(urljoin(own.geturl() + url, answer.headers["location"]))
            is_own = to.hostname in (own.hostname, *_OWN_NAMES) and to.port == own.port
        except ValueError:
            return None
        return path_of(to.geturl()) if is_own else None


def path_of(url: str) -> str:
    """With its query. Whichever host an address names, only the app is ever asked."""
    parts = urlsplit(url)
    return f"/{parts.path.removeprefix('/')}{'?' if parts.query else ''}{parts.query}"


def _url(path: str, values: Mapping[str, Any]) -> str:
    """A path that is only a placeholder takes a whole address, such as a saved `Location`."""
    path = path.removeprefix("{app_url}") or "/"
    if path.startswith("/"):
        return fill_text(path, values, partial(quote, safe=""))
    try:
        return path_of(as_text(values[names(path).pop()]))
    except ValueError as error:
        raise TargetError(f"{path} is not an address: {error}") from error


def _body(message: Message, values: Mapping[str, Any]) -> tuple[str, str]:
    """With its type."""
    if message.form is not None:
        fields = {name: texts if isinstance(texts, list) else [texts] for name, texts in message.form.items()}
        pairs = [(name, fill_text(text, values)) for name, texts in fields.items() for text in texts]
        return "application/x-www-form-urlencoded", urlencode(pairs)
    return ("", "") if message.json_ is None else ("application/json", json.dumps(fill(message.json_, values)))
