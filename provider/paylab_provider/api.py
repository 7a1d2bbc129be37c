"""The API port: hands each request to the app of the dialect that owns its path."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, request
from werkzeug import Response

from paylab_provider import dialects
from paylab_provider.core.dialect import Call, Dialect, Route
from paylab_provider.core.exchange import Exchange
from paylab_provider.core.ledger import run_timers
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, shown
from paylab_provider.core.state import Provider, attach, current, new_app


def create_api(provider: Provider) -> WSGIApplication:
    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return app_of(dialects.for_path(provider.store, environ["PATH_INFO"]))(environ, start_response)

    return attach(dispatch, provider)


@cache
def app_of(dialect: Dialect) -> Flask:
    """Compiling routes is slow, so it is best asked for before a target's request waits for it."""

    def serve(route: Route, /, **variables: str) -> Response:
        return Exchange(dialect, route, variables).respond()

    def show(page: Callable[..., Response], **variables: str) -> Response:
        run_timers(current().store, dialect.objects)
        return page(current().store, **variables)

    def broken(error: Exception) -> tuple[Json, int]:
        """The exchange itself failed, as it does on a full disk."""
        status, body = dialect.format_error(Refusal(Reason.INTERNAL, "paylab's provider is broken; see its log"))
        return body, status

    app = new_app()
    views = {name: partial(serve, dialect.route(name)) for name in dialect.routes}
    views |= {name: partial(show, page) for name, page in dialect.pages.items()}
    for name, view in views.items():
        method, rule = name.split()
        app.add_url_rule(rule, name, view, methods=[method])
    unknown = Route(_unknown_route, key_rules=replace(dialect.key_rules, is_required=False))
    for status in (404, 405):
        app.register_error_handler(status, lambda _: serve(unknown))
    app.register_error_handler(500, broken)
    app.url_map.update()
    return app


def _unknown_route(call: Call) -> Json:
    raise Unmodelled(f"the endpoint {request.method} {shown(request.path)}", Reason.NOT_FOUND)
