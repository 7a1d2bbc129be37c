"""The API port: hands each request to the app of the dialect that owns its path."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import TypeVar
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, request
from werkzeug import Response

from paylab_provider import dialects
from paylab_provider.core.dialect import Call, Dialect
from paylab_provider.core.exchange import Exchange
from paylab_provider.core.ledger import run_timers
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, shown
from paylab_provider.core.state import Provider, attach, current, new_app

T = TypeVar("T")


def create_api(provider: Provider) -> WSGIApplication:
    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return _app(dialects.for_path(provider.store, environ["PATH_INFO"]))(environ, start_response)

    return attach(dispatch, provider)


@cache
def _app(dialect: Dialect) -> Flask:
    find_route, find_page = _router(dialect.routes), _router(dialect.pages)

    def serve(error: Exception) -> Response:
        if page := find_page():
            run_timers(current().store, dialect.objects)
            return page(current().store)
        return Exchange(dialect, find_route() or _unknown_route).respond()

    def broken(error: Exception) -> tuple[Json, int]:
        """The exchange itself failed, as it does on a full disk."""
        status, body = dialect.format_error(Refusal(Reason.INTERNAL, "paylab's provider is broken; see its log"))
        return body, status

    # Flask compiles code for each of its rules, which would be most of the provider's start. So it is given none.
    app = new_app()
    app.register_error_handler(404, serve)
    app.register_error_handler(500, broken)
    return app


def _router(routes: Mapping[str, Callable[..., T]]) -> Callable[[], Callable[..., T] | None]:
    """Finds the current request's route, with its variables bound. A fixed segment outranks a variable."""
    by_shape = defaultdict(list)
    for name in sorted(routes, key=lambda name: name.count("<")):
        method, rule = name.split()
        by_shape[method, rule.count("/")].append((rule.split("/"), routes[name]))

    def find() -> Callable[..., T] | None:
        method, asked = "GET" if request.method == "HEAD" else request.method, request.path.split("/")
        for parts, route in by_shape.get((method, len(asked) - 1), ()):
            if all(word if part[:1] == "<" else word == part for part, word in zip(parts, asked, strict=True)):
                return partial(route, **{part[1:-1]: asked[at] for at, part in enumerate(parts) if part[:1] == "<"})
        return None

    return find


def _unknown_route(call: Call) -> Json:
    raise Unmodelled(f"the endpoint {request.method} {shown(request.path)}", Reason.NOT_FOUND)


# At import, so that a process which forks providers builds the apps only once.
for _dialect in dialects.DIALECTS.values():
    _app(_dialect)
