"""The API port: one blueprint per dialect, each request through the gateway."""

from collections.abc import Callable
from functools import partial
from wsgiref.types import WSGIApplication

from flask import Blueprint, Flask, Response, request

from paylab_provider import native
from paylab_provider.gateway import Call, Dialect, Exchange
from paylab_provider.refusals import Json, Reason, Refusal, Unmodelled, shown
from paylab_provider.state import Provider, attach, current, new_app
from paylab_provider.stripe import dialect as stripe

DIALECTS = {dialect.name: dialect for dialect in (native.DIALECT, stripe.DIALECT)}


def create_api(provider: Provider) -> WSGIApplication:
    return attach(APP, provider)


def _serve(dialect: Dialect, route: Callable[..., Json], **variables: str) -> Response:
    return Exchange(dialect, partial(route, **variables)).respond()


def _blueprint(dialect: Dialect) -> Blueprint:
    blueprint = Blueprint(dialect.name, __name__)
    for name, route in dialect.routes.items():
        method, rule = name.split()
        blueprint.add_url_rule(rule, name, partial(_serve, dialect, route), methods=[method])
    return blueprint


def _lacking(call: Call) -> Json:
    raise Unmodelled(f"the endpoint {request.method} {shown(request.path)}", Reason.NOT_FOUND)


def _unrouted(error: Exception) -> Response:
    return _serve(_spoken(), _lacking)


def _broken(error: Exception) -> tuple[Json, int]:
    """The gateway itself failed, as it does on a full disk."""
    status, body = _spoken().word_refusal(Refusal(Reason.INTERNAL, "paylab's provider is broken; see its log"))
    return body, status


def _spoken() -> Dialect:
    for dialect in DIALECTS.values():
        if request.path.lstrip("/").startswith(dialect.path_prefixes):
            return dialect
    with current().store.lock:
        return DIALECTS[current().store.dialect() or "native"]


def _build() -> Flask:
    app = new_app()
    app.register_blueprint(_blueprint(native.DIALECT))
    app.register_blueprint(_blueprint(stripe.DIALECT))
    app.register_error_handler(500, _broken)
    app.register_error_handler(404, _unrouted)
    app.register_error_handler(405, _unrouted)
    app.url_map.update()
    return app


APP = _build()
