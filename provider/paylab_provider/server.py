"""Runs both ports behind waitress."""

import encodings.idna  # noqa: F401 (getaddrinfo would load it on every start; here a fork server loads it once)
import json
import logging
import os
import signal
import threading
from typing import Any, cast
from wsgiref.types import WSGIApplication

from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import ErrorTask, ThreadedTaskDispatcher

from paylab_provider.api import create_api
from paylab_provider.control import create_control
from paylab_provider.state import MAX_BODY_BYTES, Provider

MAX_CONNECTIONS = 400
# A body over the limit is still read up to here, since a client that is cut off while sending never sees the refusal.
MAX_DRAINED_BYTES = 16 * MAX_BODY_BYTES


class GrowingDispatcher(ThreadedTaskDispatcher):
    """Starts a thread when none is idle: held requests starve nobody, and starting up costs no threads."""

    def add_task(self, task: Any) -> None:
        with self.lock:
            threads = len(self.threads)
            all_busy = threads - self.active_count <= len(self.queue)
        if all_busy and threads < MAX_CONNECTIONS:
            self.set_thread_count(threads + 1)
        super().add_task(task)


class JsonErrorTask(ErrorTask):
    """Words waitress's own refusals so that a client of either dialect reads them as errors."""

    def execute(self) -> None:
        error = cast(Any, self.request).error
        fields = {"type": "invalid_request_error", "code": "INVALID_REQUEST", "message": error.reason}
        body = json.dumps({"error": fields}).encode()
        self.status = f"{error.code} {error.reason}"
        self.response_headers = [("Content-Type", "application/json"), ("Connection", "close")]
        self.close_on_finish = True
        self.content_length = len(body)
        self.write(body)


class Channel(HTTPChannel):
    error_task_class = JsonErrorTask

    def writable(self) -> bool:
        # A task sends its own answer, and wakes the loop when it ends. Until then the loop would only spin on the
        # task's lock, and starve every other thread of the GIL.
        if self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark:
            return self.will_close
        return super().writable()


class Server(TcpWSGIServer):
    channel_class = Channel


def listen(app: WSGIApplication, host: str, port: int) -> Server:
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "connection_limit": MAX_CONNECTIONS,
        "max_request_body_size": MAX_DRAINED_BYTES,
        "asyncore_use_poll": True,
    }
    return Server(app, dispatcher=GrowingDispatcher(), **options)


def serve(provider: Provider, host: str, port: int, control_port: int) -> None:
    # Every commit is already in the file, so there is nothing to finish. PID 1 has no default for these signals.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: os._exit(0))
    # It would warn of a queue each time a thread is added.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # The control port comes last, so that an answer from /health vouches for both.
    api = listen(create_api(provider), host, port)
    control = listen(create_control(provider), host, control_port)
    threading.Thread(target=api.run, daemon=True).start()
    control.run()
