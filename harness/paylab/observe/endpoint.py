"""Finds the settings of an app's webhook endpoint: its path, and the API version of its events."""

import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from paylab.config.launch import split_python_command
from paylab.config.target import Target
from paylab.errors import TargetError
from paylab.observe.context import ObserverContext
from paylab.observe.observed_target import UNKNOWN_PATH
from paylab.observe.sources import Sources, version_in
from paylab.play.webhooks import PendingEvent
from paylab.trace import events as ev
from paylab.trace.order_events import DeliveryEnded, Signing

_MOST_PATHS = 400
_MOST_PREFIXES = 12
_LIKELY = re.compile(r"hook|stripe", re.IGNORECASE)
_POSSIBLE = re.compile(r"event|notif|callback|ipn|pay|billing|psp|provider", re.IGNORECASE)
_USUAL = ("webhook", "webhooks", "stripe/webhook", "webhooks/stripe", "webhook/stripe", "stripe-webhook", "stripe")
_NO_SUCH_ROUTE = (None, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class Found(NamedTuple):
    value: str
    because: str


def find_path(context: ObserverContext, sources: Sources) -> Found | None:
    """Sends the events of a payment to the likely paths of the app, which is thrown away afterwards.

    None if it finds none, or if the path in the config is there.
    """
    given = context.feed.events if context.target.webhook != UNKNOWN_PATH else []
    if {_status(context, event, "valid") for event in given}.difference(_NO_SUCH_ROUTE) or not context.feed.events:
        context.settle(context.baseline.grace_s)
        return None
    stored = None
    for path in islice(dict.fromkeys(_paths(context.target, sources)), _MOST_PATHS):
        context.target.webhook = path
        if _status(context, context.feed.events[-1], "wrong-secret") in _NO_SUCH_ROUTE:
            continue
        has_changed = bool(context.read_tables())
        for event in context.feed.events:
            refuses = not _is_taken(_status(context, event, "wrong-secret"))
            if _is_taken(_status(context, event, "valid")) and refuses:
                return Found(path, "it took a signed event there, and refused a badly signed one")
        context.settle(context.baseline.grace_s)
        if (context.read_tables() or has_changed) and not (stored and _LIKELY.search(stored.value)):
            stored = stored if stored and not _LIKELY.search(path) else Found(path, "events sent there were stored")
    return stored


def find_version(context: ObserverContext, sources: Sources) -> Found | None:
    context.lab.sync()
    for asked in context.recorder.of(ev.ProviderReceived):
        if version := version_in(asked.api_version or ""):
            return Found(version, "its requests to the provider ask for it")
    if version := sources.pinned_version:
        return Found(version, "its source names it")
    version = sources.node_sdk_version or (_of_python_sdk(context) if sources.imports_python_sdk else None)
    return Found(version, "its installed SDK is made for it") if version else None


def _of_python_sdk(context: ObserverContext) -> str | None:
    python = split_python_command(context.target.command or [])[0] or ["python"]
    with suppress(TargetError):
        output = context.host.execute([*python, "-c", "import stripe; print(stripe.api_version)"], {})
        return version_in(output.stdout.decode(errors="replace"))
    return None


def _status(context: ObserverContext, event: PendingEvent, signing: Signing) -> int | None:
    try:
        context.queue.connect()
        context.queue.sender.send(event, signing)
    except TargetError:
        # A route that is not the webhook may hang, or bring the app down.
        context.restart()
        return None
    return context.recorder.of(DeliveryEnded)[-1].status


def _is_taken(status: int | None) -> bool:
    return status is not None and HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES


def _paths(target: Target, sources: Sources) -> Iterator[str]:
    """The likeliest first. A router may be mounted under a prefix, which is then named elsewhere."""
    texts = [each for each in (*sources.file_routes, *sources.quoted) if "." not in each and "//" not in each]
    routes = [each for each in texts if "/" in each]
    likely = [each for each in texts if _LIKELY.search(each) and ("/" in each or each.islower())]
    likely.sort(key=lambda each: ("hook" not in each.lower(), "/" not in each))
    possible = [each for each in routes if _POSSIBLE.search(each)]
    requested = [each.path or "" for each in target.checkout or []]
    prefixes = [path[: slash.start()] for path in requested for slash in re.finditer("/", path) if "{" not in path]
    prefixes += ["/api", *(each for each in routes if _LIKELY.search(each) or _POSSIBLE.search(each) or "api" in each)]
    prefixes = list(dict.fromkeys(each.strip("/") for each in prefixes))[:_MOST_PREFIXES]
    yield from ("/" + each.lstrip("/") for each in (*likely, *_USUAL, *possible))
    tails = [*(each for each in likely if "/" in each), *_USUAL, *(f"{each}/" for each in _USUAL)]
    yield from (f"/{prefix}/{tail.lstrip('/')}".replace("//", "/") for tail in tails for prefix in ("", *prefixes))
    yield from (each for each in routes if each.startswith("/"))
