"""Routes that watch the provider: its health, its event log and its ledger."""

import time

from flask import Blueprint, request

from paylab_provider.control import inputs, views
from paylab_provider.core.refusals import Json
from paylab_provider.core.state import current

MAX_WAIT_S = 600

routes = Blueprint("watching", __name__)


@routes.get("/health")
def health() -> Json:
    return {"ok": True}


@routes.get("/events")
def events() -> Json:
    return _events_after(inputs.query_number("wait", MAX_WAIT_S))


@routes.get("/ledger")
def ledger() -> Json:
    provider = current()
    with provider.store.lock:
        provider.store.lock.wait_for(lambda: not provider.open_requests, inputs.query_number("wait", MAX_WAIT_S))
        # Only when it is asked for, so that two readings of an unchanged ledger are equal.
        clock = {"now": provider.store.now_s()} if inputs.query_number("clock") else {}
        answer = {**views.whole_ledger(provider.store), "open": provider.open_requests, **clock}
        # The harness wants all three after each step, and a call costs more than any of them.
        if "after" in request.args:
            answer |= _events_after(wait_s=0) | {"last_webhook_seq": provider.store.last_webhook_seq()}
        return answer


def _events_after(wait_s: float) -> Json:
    store, after = current().store, int(inputs.query_number("after"))
    with store.lock:
        return {"events": store.lock.wait_for(lambda: store.events(after), wait_s), "clock_ns": time.monotonic_ns()}
