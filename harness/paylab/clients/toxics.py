"""The only user of toxiproxy-python: makes lanes, and adds and removes their toxics."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import toxiproxy.api
from toxiproxy import Toxiproxy

from paylab.clients.control import Control
from paylab.errors import LabError

_current: ContextVar[Control] = ContextVar("the proxy that this thread is scripting")


def _send(method: str, url: str, **options: Any) -> SimpleNamespace:
    """As much of a `requests` call as the library uses."""
    response = _current.get().send(method, f"/toxiproxy{urlsplit(url).path}", options.get("json"))
    return SimpleNamespace(status_code=response.status, content=response.data, json=response.json)


# The library keeps one server's address in class attributes, and has no token, timeout or check for a 5xx. Cases run
# side by side, so its requests go through the control client of whichever proxy the calling thread is scripting.
toxiproxy.api.requests = SimpleNamespace(**{verb: partial(_send, verb.upper()) for verb in ("get", "post", "delete")})


class _Server(Toxiproxy):  # type: ignore[misc]
    def proxies(self) -> dict[str, Any]:
        """The library lists all lanes before it makes one, to refuse a second of a name. Toxiproxy does that too."""
        return {}


class Toxic(NamedTuple):
    type: str
    stream: Literal["upstream", "downstream"]
    attributes: dict[str, int]


class Lane:
    """One Toxiproxy listener that leads to the far side of a hop."""

    def __init__(self, proxy: Control, name: str, far: str, toxics: Sequence[Toxic] = ()) -> None:
        self._proxy = proxy
        with self._scripting():
            self._lane = _Server().create(upstream=far, name=name)
            for toxic in toxics:
                self._lane.add_toxic(name=toxic.type, **toxic._asdict())
            # The library ignores a misspelt keyword, so only what Toxiproxy reports back is believed.
            present = self._lane.toxics() if toxics else {}
        self.listen: str = self._lane.listen
        self.toxics: list[dict[str, Any]] = [vars(toxic) for toxic in present.values()]
        for toxic in toxics:
            got = present.get(toxic.type)
            if got is None or got.stream != toxic.stream or not toxic.attributes.items() <= got.attributes.items():
                raise LabError(f"Toxiproxy did not take the toxic {toxic}.")

    def remove(self, toxic_type: str) -> None:
        if any(toxic["type"] == toxic_type for toxic in self.toxics):
            with self._scripting():
                self._lane.destroy_toxic(toxic_type)

    @contextmanager
    def _scripting(self) -> Iterator[None]:
        previous = _current.set(self._proxy)
        try:
            yield
        finally:
            _current.reset(previous)
