"""The caller of a target: connects to its instances, sends calls, and records how each one ends."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from http.cookiejar import CookieJar
from typing import Any, Literal

from paylab.clients.driver import Driver
from paylab.clients.http import HttpDriver
from paylab.config.operations import Request
from paylab.errors import TargetError
from paylab.play.host import Host
from paylab.play.waiting import polls
from paylab.stages.base import Instance
from paylab.trace import events as ev
from paylab.trace import replies
from paylab.trace.vocabulary import CALLER_HOP
from paylab.trace.writer import Recorder

_WATCH_EVERY_S = 0.05
# A closed pipe is seen a moment before the exit code is known.
_EXIT_NOTICE_S = 0.5


class OpenCall:
    """Ends exactly once, whichever of reply, cancellation and deadline comes first."""

    def __init__(self, recorder: Recorder, sent: ev.CallSent, rules: Sequence[replies.Rule], lost_to: str | None):
        self.sent = sent
        self.began = time.monotonic()
        self.ended: Future[ev.CallEnded] = Future()
        self._recorder, self._rules, self._lost_to = recorder, rules, lost_to
        self._lock = threading.Lock()

    def follow(self, reply: Future[ev.Reply | None]) -> None:
        self._reply = reply
        # The reply is stamped in the driver's thread, so a busy player cannot make it look late.
        reply.add_done_callback(self._on_reply)

    def give_up(self, how: Literal["cancelled", "deadline"]) -> None:
        with self._lock:
            if not self.ended.done():
                self._end(how, None)
        self._reply.cancel()

    def _on_reply(self, future: Future[ev.Reply | None]) -> None:
        with self._lock:
            if self.ended.done() or future.cancelled():
                return
            try:
                reply = future.result()
                if reply and self._lost_to:
                    self._recorder.record(ev.ReplyDropped(fault=self._lost_to))
                    reply = None
                self._end("replied" if reply else "no-reply", reply)
            except Exception as error:
                self.ended.set_exception(error)

    def _end(self, how: Literal["replied", "no-reply", "cancelled", "deadline"], reply: ev.Reply | None) -> None:
        outcome = replies.read(reply, self._rules) if reply else "unknown"
        elapsed_ms = round((time.monotonic() - self.began) * 1000, 3)
        ended = ev.CallEnded(call=self.sent.call, how=how, outcome=outcome, reply=reply, elapsed_ms=elapsed_ms)
        self.ended.set_result(self._recorder.record(ended))


class Caller:
    def __init__(self, host: Host) -> None:
        self._host, self._target, self._recorder = host, host.target, host.lab.recorder
        self.calls: list[OpenCall] = []
        # That of a killed instance stays, since its last call may not have noticed the end yet.
        self._drivers: dict[Instance, Driver] = {}

    def connect(self, instance: int = 1) -> Driver:
        """Wait until the running instance can take a call."""
        running = self._host.running[instance]
        if running not in self._drivers:
            self._drivers[running] = self._driver(instance)
            self._await_connected(self._drivers[running].connect(), instance)
            self._host.lab.stage.check_interception()
        return self._drivers[running]

    def send(
        self,
        sent: ev.CallSent,
        request: Request,
        values: Mapping[str, Any],
        rules: Sequence[replies.Rule],
        lost_to: str | None = None,
        cookies: CookieJar | None = None,
    ) -> OpenCall:
        """`lost_to` names a fault that swallows the reply. `cookies` stay out of the trace."""
        driver = self.connect(sent.instance)
        prepared = sent.request = driver.prepare(request, values)
        call = OpenCall(self._recorder, self._recorder.record(sent), rules, lost_to)
        call.follow(driver.send(prepared | {"cookies": cookies} if cookies else prepared))
        self.calls.append(call)
        return call

    def check_deadlines(self) -> None:
        limit_s = self._target.timeout
        if any(not call.ended.done() and time.monotonic() > call.began + limit_s for call in self.calls):
            raise TargetError(f"the target gave no reply within {limit_s:g} s (`timeout`)")

    def give_up(self) -> None:
        for call in self.calls:
            call.give_up("deadline")

    def close(self) -> None:
        for driver in self._drivers.values():
            driver.close()

    def _driver(self, instance: int) -> Driver:
        running = self._host.running[instance]
        if not running.stdio:
            self._host.await_listening(instance)
            endpoint = self._host.endpoint(caller_hop(instance), instance)
            if self._target.kind != "mcp":
                return HttpDriver(endpoint)
        # The SDK takes a second to import, which an HTTP target can do without.
        from paylab.clients.mcp import McpDriver

        tools = [request.tool for request in self._target.requests.values() if request.tool]
        witness = partial(self._witness, instance)
        channel, noise = running.stdio or endpoint, self._host.keep_stdout
        return McpDriver(channel, self._target.path, tools, witness, noise, discover=self._target.discover)

    def _witness(self, instance: int, direction: Literal["sent", "received"], message: dict[str, Any]) -> None:
        self._recorder.record(ev.McpMessage(direction=direction, instance=instance, message=message))

    def _await_connected(self, connected: Future[None], instance: int) -> None:
        deadline = time.monotonic() + self._target.start_timeout
        while not wait([connected], _WATCH_EVERY_S).done:
            self._host.check_alive(instance, "as it started")
            if time.monotonic() > deadline:
                limit_s = self._target.start_timeout
                hint = ". If it serves HTTP, set `transport: http`" if self._target.stdio else ""
                raise TargetError(
                    f"the target did not answer the MCP handshake within {limit_s:g} s (`start_timeout`){hint}"
                )
        if "connection failed" in str(connected.exception()):
            for _ in polls(_EXIT_NOTICE_S):
                self._host.check_alive(instance, "as it started")
        connected.result()


def caller_hop(instance: int) -> str:
    return CALLER_HOP if instance == 1 else f"{CALLER_HOP}-{instance}"
