"""The harness's side of the fork server, whose protocol server.py describes."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from paylab.errors import LabError, PaylabError
from paylab.stages.process import isolation
from paylab.stages.process.messages import SERVER_LOG, Isolate, Role

# The first answer waits for the server's imports, perhaps without bytecode and on a busy machine.
_ANSWER_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 10
_EXIT_TIMEOUT_S = 2
_CHECK_EVERY_S = 0.05
_LOG_TAIL_CHARACTERS = 2000


def scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="paylab-")).resolve()


class ForkServer:
    def __init__(self, argv: Sequence[str], root: Path, env: Mapping[str, str], folder: Path | None = None) -> None:
        """The server does its imports while the caller goes on. `root` is its own, and is removed when it ends."""
        self.root = root
        self.has_kept = self.has_forked = False
        self._closed = False
        self._lock = threading.Lock()
        self._output = ""
        with ExitStack() as on_failure:
            on_failure.callback(shutil.rmtree, root, ignore_errors=True)
            # The server removes the log as it ends, and it may be wanted afterwards.
            self._log = on_failure.enter_context((root / SERVER_LOG).open("w+b"))
            self._channel, far = map(on_failure.enter_context, socket.socketpair())
            self._process = subprocess.Popen(
                [*argv, str(far.fileno()), root],
                # Otherwise macOS aborts a forked child that touches its system frameworks.
                env={**env, "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"},
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[far.fileno()],
                start_new_session=True,
            )
            on_failure.pop_all()
        far.close()
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        # What it prints before it has opened its log.
        self._early_output = self._process.stdout
        os.set_blocking(self._early_output.fileno(), False)

    @property
    def pid(self) -> int:
        return self._process.pid

    def check(self) -> None:
        if self._closed or self._process.poll() is not None:
            raise self.failure()

    def failure(self) -> PaylabError:
        # Its connections end a moment before it does.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._closed else _EXIT_TIMEOUT_S)
        with self._lock:
            if self._closed:
                return LabError("The lab was shut down.")
            self._output += ((self._early_output.read() or b"") + self._log.read()).decode(errors="replace")
            return self._death(self._process.returncode, self._output[-_LOG_TAIL_CHARACTERS:].strip())

    def _death(self, code: int | None, output: str) -> PaylabError:
        return LabError(f"The lab's fork server has died. {output}".strip())

    def isolate(self, request: Isolate, log: Path) -> "Child | None":
        """A sandbox, unless the system or the user allows none."""
        if not isolation.is_attempted():
            return None
        with ExitStack() as unless_isolated:
            sandbox = self.fork(Role.SANDBOX, log)
            unless_isolated.callback(sandbox.release)
            if not sandbox.ask(request):
                return None
            unless_isolated.pop_all()
        return sandbox

    def fork(self, role: Role, log: Path, stdio: socket.socket | None = None) -> "Child":
        status, far_status = Pipe()
        requests, far_requests = Pipe()
        with far_status, far_requests, log.open("ab") as output, ExitStack() as on_failure:
            on_failure.enter_context(status)
            on_failure.enter_context(requests)
            descriptors = [end.fileno() for end in (far_status, far_requests, output, stdio) if end is not None]
            try:
                with self._lock:
                    socket.send_fds(self._channel, [role.value], descriptors)
                pid = self.receive(status)
            except (EOFError, OSError) as error:
                raise self.failure() from error
            on_failure.pop_all()
        self.has_forked = True
        return Child(self, role, pid, status, requests)

    def receive(self, connection: Connection) -> Any:
        deadline = time.monotonic() + _ANSWER_TIMEOUT_S
        while not connection.poll(_CHECK_EVERY_S):
            self.check()
            if time.monotonic() > deadline:
                raise LabError(f"A process of the lab gave no answer within {_ANSWER_TIMEOUT_S} s.")
        return connection.recv()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        # While the server still imports, this simply kills it. Later it clears up, then closes the channel.
        self._process.terminate()
        with suppress(OSError):
            self._channel.settimeout(_STOP_TIMEOUT_S)
            self._channel.recv(1)
        with self._lock:
            self._channel.close()
            self._log.close()
            self._early_output.close()
        if not self.has_kept:
            self._process.kill()
            self._process.wait(_STOP_TIMEOUT_S)
            shutil.rmtree(self.root, ignore_errors=True)


class Child:
    """The harness never signals a pid, so it cannot hit a process that has taken the number over."""

    def __init__(self, server: ForkServer, role: Role, pid: int, status: Connection, requests: Connection) -> None:
        self.role, self.pid, self.server_pid = role, pid, server.pid
        self._server, self._status, self._requests = server, status, requests
        self._code: int | None = None
        self._lock, self._turn = threading.Lock(), threading.Lock()

    def tell(self, request: object) -> None:
        with self._requesting():
            self._requests.send(request)

    def ask(self, request: object) -> Any:
        with self._requesting():
            self._requests.send(request)
            return self._server.receive(self._requests)

    def exit_code(self, wait_s: float = 0) -> int | None:
        deadline = time.monotonic() + wait_s
        while True:
            self._server.check()
            self._hear(min(max(deadline - time.monotonic(), 0), _CHECK_EVERY_S))
            if self._code is not None or time.monotonic() >= deadline:
                return self._code

    def stop(self) -> None:
        """Have it killed, without waiting."""
        with suppress(OSError), socket.socket(fileno=os.dup(self._status.fileno())) as status:
            status.shutdown(socket.SHUT_WR)

    def kill(self) -> None:
        self.stop()
        if self.exit_code(_STOP_TIMEOUT_S) is None:
            raise LabError(f"Process {self.pid} was still there {_STOP_TIMEOUT_S} s after it was killed.")

    def keep(self, folder: Path) -> None:
        with suppress(OSError):
            self._status.send(folder.name)
            self._server.has_kept = True

    def release(self) -> None:
        with self._lock:
            self._status.close()
            self._requests.close()

    def _hear(self, wait_s: float) -> None:
        with self._lock:
            try:
                if self._code is None and self._status.poll(wait_s):
                    self._code = self._status.recv()
            except (EOFError, OSError) as error:
                raise self._server.failure() from error

    @contextmanager
    def _requesting(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except (EOFError, OSError) as error:
            self._server.check()
            raise LabError(f"Process {self.pid} of the lab ended before it had done its work.") from error
