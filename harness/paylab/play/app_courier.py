"""Keeps an app running, and carries requests to it through the proxy."""

import itertools
import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, get_args
from urllib.parse import quote

import requests

from paylab import limits
from paylab.checks.app import APP_HOP
from paylab.clients.adapter_signing import sign
from paylab.config.app_target import AppTarget, Checkout
from paylab.config.placeholders import fill, fill_text
from paylab.errors import TargetError
from paylab.play.app_orders import Parcel
from paylab.play.host import Host
from paylab.trace import app_events as app

_MOST_AT_ONCE = 32
_CHUNK_BYTES = 64 * 1024
_FORGERIES = get_args(app.Forgery)

Answer = tuple[int | None, bytes]


class Courier:
    def __init__(self, host: Host, target: AppTarget) -> None:
        self._host, self._target, self._recorder = host, target, host.lab.recorder
        # While it is set, a refusal is not held against the app.
        self.faulted = False
        self._url = ""
        self._headers: dict[str, str] = {}
        self._may_have_died = False
        self._numbers = itertools.count(1)
        self._pool = ThreadPoolExecutor(_MOST_AT_ONCE, "delivery")

    def ensure_ready(self, *, probe: bool = False) -> None:
        """Start the app if need be, as a supervisor would."""
        if (probe or self._may_have_died) and self._url and self._host.running:
            # A connection closes a moment before its process is known to have exited.
            with suppress(TargetError):
                self._host.await_listening()
        self._may_have_died = False
        if self._host.ensure_started() or not self._url:
            self._host.await_listening()
            address = self._host.running[1].address
            assert address is not None
            self._url, self._headers = f"http://{self._host.lab.open_hop(APP_HOP, address)}", self._host.headers()

    def send(self, parcels: Sequence[Parcel], signing: app.Signing = "valid") -> Future[Any]:
        """One after the other, in the background."""

        def carry_each() -> None:
            for parcel in parcels:
                self._carry(parcel, self._announce(parcel, signing))

        return self._pool.submit(carry_each)

    def send_together(self, parcels: Sequence[Parcel], signing: app.Signing) -> list[Future[Any]]:
        start = threading.Event()
        announced = [(parcel, self._announce(parcel, signing, together=True)) for parcel in parcels]
        futures = [self._pool.submit(self._carry, parcel, sent, start) for parcel, sent in announced]
        start.set()
        return futures

    def check_out(self, checkout: Checkout, values: dict[str, Any]) -> Future[Answer]:
        headers = {name: fill_text(text, values) for name, text in checkout.headers.items()}
        path, body = fill_text(checkout.path, values, partial(quote, safe="")), ""
        if checkout.json_ is not None:
            headers, body = {"Content-Type": "application/json", **headers}, json.dumps(fill(checkout.json_, values))
        return self._pool.submit(self._request, checkout.method, path, headers, body)

    def close(self) -> None:
        """Requests that are still open end with the app."""
        self._pool.shutdown(cancel_futures=True, wait=False)

    def _announce(self, parcel: Parcel, signing: app.Signing, together: bool = False) -> app.DeliverySent:
        why: app.Why = "first"
        if signing in _FORGERIES:
            why = "forged"
        elif parcel.sent:
            why = "duplicate" if parcel.acknowledged or together else "retry"
        parcel.sent = True
        sent = app.DeliverySent(
            delivery=next(self._numbers),
            event=parcel.event["id"],
            event_type=parcel.event["type"],
            order=parcel.order.name,
            signing=signing,
            why=why,
            faulted=self.faulted,
            together=together,
        )
        return self._recorder.record(sent)

    def _carry(self, parcel: Parcel, sent: app.DeliverySent, start: threading.Event | None = None) -> None:
        secret = self._host.values["webhook_secret"]
        body, headers = sign(parcel.event, secret, int(time.time()), sent.signing, self._target.signature)
        if start:
            start.wait()
        began = time.monotonic()
        status, _ = self._request("POST", self._target.webhook, headers, body)
        elapsed_ms = round((time.monotonic() - began) * 1000, 3)
        if self._recorder.record(
            app.DeliveryEnded(delivery=sent.delivery, status=status, elapsed_ms=elapsed_ms)
        ).acknowledged:
            parcel.acknowledged = True

    def _request(self, method: str, path: str, headers: dict[str, str], body: str) -> Answer:
        every = {name: text.encode() for name, text in (self._headers | headers).items()}
        content = bytearray()
        try:
            with requests.Session() as session:
                session.trust_env = False
                with session.request(
                    method,
                    self._url + path,
                    headers=every,
                    data=body.encode(),
                    timeout=self._target.timeout,
                    allow_redirects=False,
                    stream=True,
                ) as response:
                    # The status is the acknowledgement, whatever becomes of the body.
                    with suppress(requests.RequestException):
                        for chunk in response.iter_content(_CHUNK_BYTES):
                            content += chunk
                            if len(content) > limits.REPLY_BYTES:
                                break
                    return response.status_code, bytes(content)
        except requests.Timeout as error:
            raise TargetError(f"the app gave no reply within {self._target.timeout:g} s (`timeout`)") from error
        except requests.ConnectionError:
            self._may_have_died = True
            return None, b""
        except requests.RequestException as error:
            raise TargetError(f"the request in the config is not valid HTTP: {error}") from error
