"""One container of a case, and the streams attached to it."""

import io
import socket
import tarfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

from docker.errors import APIError, DockerException
from docker.utils.socket import STDOUT, SocketError, frames_iter

from paylab import limits
from paylab.errors import LabError, TargetError
from paylab.stages.base import Output
from paylab.stages.compose.project import Json, Project, asking_engine
from paylab.stages.compose.templates import ContainerSpec

_EXIT_TIMEOUT_S = 30
_EXIT_PAUSE_S = 0.01
# The output of a dead container ends at once, unless nobody reads a stdio target's.
_DRAIN_TIMEOUT_S = 2
_CHUNK_BYTES = 64 * 1024


class CannotRun(LabError):
    """The container was made, but its command could not be run."""


class Log:
    """The end of a part's output, across restarts."""

    def __init__(self) -> None:
        self.total_bytes = 0
        self._tail = bytearray()

    def add(self, chunk: bytes) -> None:
        self.total_bytes += len(chunk)
        self._tail += chunk
        del self._tail[: -limits.SAVED_LOG_BYTES]

    def text(self) -> str:
        return bytes(self._tail).decode(errors="replace")


class Container:
    def __init__(self, project: Project, spec: ContainerSpec, log: Log) -> None:
        self.spec = spec
        self.id = ""
        # The driver's end of stdin and stdout, new at each start.
        self.stdio: socket.socket | None = None
        self._project = project
        self._api = project.api
        self.log = log
        self._reader: threading.Thread | None = None
        # Removal waits for a start that is under way, and forbids later ones.
        self._changing = threading.Lock()
        self._removed = False

    def start(self) -> None:
        """Start it, for the first time or again. It keeps its files."""
        with self._changing, asking_engine(f"start a container of `{self.spec.template.service}`"):
            if self._removed:
                raise LabError("The run is being stopped.")
            if not self.id:
                request = self.spec.request(self._project)
                name = f"{self._project.name}-{self.spec.host}"
                self.id = self._api.create_container_from_config(request, name)["Id"]  # type: ignore[no-untyped-call]
            # Before the start, so that no output is missed.
            self._attach()
            try:
                self._api.start(self.id)
            except APIError as error:
                if "container process" not in str(error.explanation):
                    raise
                service = self.spec.template.service
                raise CannotRun(f"The command of service `{service}` cannot be run: {error.explanation}") from error

    def kill(self) -> None:
        self._project.kill(self.id)
        if self.wait(_EXIT_TIMEOUT_S) is None:
            raise LabError(f"A container of `{self.spec.template.service}` outlived SIGKILL.")

    def wait(self, timeout_s: float) -> int | None:
        """Its exit code, or None if it still runs after that long."""
        if self._reader and not self.spec.stdio:
            self._reader.join(timeout_s)
            if self._reader.is_alive():
                return None
        with asking_engine("wait for a container"):
            code: int = self._api.wait(self.id, timeout=_EXIT_TIMEOUT_S)["StatusCode"]
        return code

    def exit_code(self) -> int | None:
        # The engine ends the output when the container exits, so there is no need to ask while it flows.
        # A stdio target's may be held up by its reader.
        if self._reader is None or (self._reader.is_alive() and not self.spec.stdio):
            return None
        if self._reader.is_alive() and self._inspect()["State"]["Running"]:
            return None
        self._reader.join(_DRAIN_TIMEOUT_S)
        return self.wait(0)

    def ip_address(self) -> str:
        """Empty once it has stopped."""
        address: str = self._inspect()["NetworkSettings"]["Networks"][self._project.network]["IPAddress"]
        return address

    def succeeds(self, argv: list[str]) -> bool:
        """Run a command in it."""
        with asking_engine("run a health check"):
            execution = self._api.exec_create(self.id, argv)["Id"]
            self._api.exec_start(execution)
            return bool(self._api.exec_inspect(execution)["ExitCode"] == 0)

    def execute(self, argv: list[str], stderr: Log, timeout_s: float) -> Output:
        """Run a command of the user's in it. Raises TimeoutError, and the command then ends with the container."""
        stdout = bytearray()
        with asking_engine(f"run {argv[0]} in `{self.spec.template.service}`"):
            try:
                execution = self._api.exec_create(self.id, argv)["Id"]
            except APIError as error:
                if error.status_code != HTTPStatus.CONFLICT:
                    raise
                raise TargetError(f"The command `{argv[0]}` could not be run, as the target has exited.") from error
            frames = self._api.exec_start(execution, stream=True, demux=True)
            with _closed_after(frames, timeout_s) as is_overdue:
                for printed, logged in frames:
                    stdout += (printed or b"")[: limits.REPLY_BYTES - len(stdout)]
                    stderr.add(logged or b"")
            # Its output may end before it does.
            while (ended := self._api.exec_inspect(execution))["ExitCode"] is None and not is_overdue():
                time.sleep(_EXIT_PAUSE_S)
        if ended["ExitCode"] is None:
            raise TimeoutError
        # The engine gives the reason as if the command had printed it.
        if not ended["Pid"]:
            raise TargetError(f"The command `{argv[0]}` could not be run: {stdout.decode(errors='replace').strip()}")
        return Output(ended["ExitCode"], bytes(stdout))

    def output_of(self, argv: list[str], files: Mapping[str, bytes]) -> bytes:
        """Put files in it, and run a command that must succeed."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, content in files.items():
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
        service = self.spec.template.service
        with asking_engine(f"run {argv[0]} in `{service}`"):
            if files:
                self._api.put_archive(self.id, "/", archive.getvalue())
            execution = self._api.exec_create(self.id, argv)["Id"]
            stdout, stderr = self._api.exec_start(execution, demux=True)
            if self._api.exec_inspect(execution)["ExitCode"]:
                raise LabError(f"{argv[0]} failed in `{service}`: {(stderr or stdout or b'').decode(errors='replace')}")
        return stdout or b""

    def remove(self) -> None:
        with self._changing:
            self._removed = True
        if self.stdio:
            self.stdio.close()
        if self.id:
            self._project.remove(self.id)

    def _inspect(self) -> Json:
        with asking_engine("describe a container"):
            return dict(self._api.inspect_container(self.id))

    def _attach(self) -> None:
        streams = {"stream": 1, "stdout": 1, "stderr": 1, "stdin": int(self.spec.stdio)}
        attached: Any = self._api.attach_socket(self.id, streams)
        # The SDK offers the socket as a read-only file. This copy can be written to and half closed.
        engine = socket.fromfd(attached.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
        attached._response.close()
        engine.setblocking(True)
        relay = None
        if self.spec.stdio:
            self.stdio, relay = socket.socketpair()
            threading.Thread(target=_forward_stdin, args=(relay.dup(), engine.dup()), daemon=True).start()
        self._reader = threading.Thread(target=self._read_output, args=(engine, relay), daemon=True)
        self._reader.start()

    def _read_output(self, engine: socket.socket, relay: socket.socket | None) -> None:
        with engine, suppress(OSError, SocketError, DockerException):
            for stream, chunk in frames_iter(engine, tty=False):  # type: ignore[no-untyped-call]
                if relay and stream == STDOUT:
                    with suppress(OSError):
                        relay.sendall(chunk)
                else:
                    self.log.add(chunk)
        if relay:
            with relay, suppress(OSError):
                relay.shutdown(socket.SHUT_RDWR)


@contextmanager
def _closed_after(stream: Any, timeout_s: float) -> Iterator[Callable[[], bool]]:
    """Yields what tells whether that time is up."""
    deadline, timer = time.monotonic() + timeout_s, threading.Timer(timeout_s, stream.close)
    timer.daemon = True
    timer.start()
    try:
        yield lambda: time.monotonic() > deadline
    finally:
        timer.cancel()


def _forward_stdin(relay: socket.socket, engine: socket.socket) -> None:
    with relay, engine, suppress(OSError):
        while chunk := relay.recv(_CHUNK_BYTES):
            engine.sendall(chunk)
        engine.shutdown(socket.SHUT_WR)
