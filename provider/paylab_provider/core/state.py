"""One provider's state, and how a Flask app that was built beforehand comes to serve it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import cast
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, request

from paylab_provider.core.dialect import Dialect
from paylab_provider.core.faults import Faults
from paylab_provider.core.store import Store

MAX_BODY_BYTES = 1024 * 1024


@dataclass
class Provider:
    """All but the store is lost in a restart, and is guarded by the store's lock."""

    store: Store
    token: str
    faults: Faults = field(default_factory=Faults)
    claimed_keys: set[str] = field(default_factory=set)
    open_requests: int = 0
    # Told of a dialect as it is chosen, which is before any target makes a request.
    on_dialect: Callable[[Dialect], object] = lambda _: None


def new_app() -> Flask:
    app = Flask("paylab_provider", static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, PROVIDE_AUTOMATIC_OPTIONS=False)
    # Merging would answer with a redirect, which no event would record.
    app.url_map.merge_slashes = False
    return app


def attach(app: WSGIApplication, provider: Provider) -> WSGIApplication:
    """Compiling routes is the slow part of starting, so apps are built once, and hold no state."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["paylab.provider"] = provider
        return app(environ, start_response)

    return serve


def current() -> Provider:
    return cast(Provider, request.environ["paylab.provider"])
