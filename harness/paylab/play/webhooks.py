"""Sends signed events to a target, and records each delivery and its answer."""

import itertools
import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from paylab.clients.http import Answer
from paylab.play.excerpts import gist_of
from paylab.trace import order_events as oe
from paylab.trace.writer import Recorder


class Signed(NamedTuple):
    body: str
    headers: dict[str, str]


@dataclass(eq=False)
class PendingEvent:
    """One event, and how far its delivery has got."""

    id: str
    type: str
    # Only its provider knows its shape.
    payload: dict[str, Any]
    order: str
    change: str
    created: int = 0
    sent: bool = False
    acknowledged: bool = False
    refusals: int = 0

    def caused(self, twin_of: str | None = None) -> oe.WebhookCaused:
        return oe.WebhookCaused(
            event=self.id,
            event_type=self.type,
            order=self.order,
            change=self.change,
            created=self.created,
            twin_of=twin_of,
            is_ascii=json.dumps(self.payload, ensure_ascii=False).isascii(),
        )


class WebhookSender:
    def __init__(
        self,
        recorder: Recorder,
        sign: Callable[[PendingEvent, oe.Signing], Signed],
        post: Callable[[Signed], Answer],
        is_faulted: Callable[[], bool] = bool,
    ) -> None:
        """While `is_faulted`, a refusal does not count."""
        self._recorder, self._sign, self._post, self._is_faulted = recorder, sign, post, is_faulted
        self._numbers = itertools.count(1)

    def send(self, event: PendingEvent, signing: oe.Signing) -> None:
        self._deliver(event, self._sign(event, signing), self._announce(event, signing))

    def send_in_turn(self, pool: Executor, events: Sequence[PendingEvent], signing: oe.Signing) -> Future[None]:
        """In the background. They are signed first, since only the player's thread may ask the provider."""
        signed = [(event, self._sign(event, signing)) for event in events]

        def deliver_each() -> None:
            for event, request in signed:
                self._deliver(event, request, self._announce(event, signing))

        return pool.submit(deliver_each)

    def send_together(self, pool: Executor, events: Sequence[PendingEvent], signing: oe.Signing) -> list[Future[None]]:
        start = threading.Event()
        ready = [(each, self._sign(each, signing), self._announce(each, signing, together=True)) for each in events]
        futures = [pool.submit(self._deliver, *each, start) for each in ready]
        start.set()
        return futures

    def _announce(self, event: PendingEvent, signing: oe.Signing, together: bool = False) -> oe.DeliverySent:
        why: oe.Why = "first"
        if signing in get_args(oe.Forgery):
            why = "forged"
        elif event.sent:
            why = "duplicate" if event.acknowledged or together else "retry"
        event.sent = True
        sent = oe.DeliverySent(
            delivery=next(self._numbers),
            event=event.id,
            event_type=event.type,
            order=event.order,
            signing=signing,
            why=why,
            faulted=self._is_faulted(),
            together=together,
        )
        return self._recorder.record(sent)

    def _deliver(
        self, event: PendingEvent, request: Signed, sent: oe.DeliverySent, start: threading.Event | None = None
    ) -> None:
        if start:
            start.wait()
        began = time.monotonic()
        status, body, _ = self._post(request)
        ended = oe.DeliveryEnded(
            delivery=sent.delivery, status=status, elapsed_ms=round((time.monotonic() - began) * 1000, 3)
        )
        ended.reply = "" if ended.acknowledged else gist_of(body)
        if self._recorder.record(ended).acknowledged:
            event.acknowledged = True
