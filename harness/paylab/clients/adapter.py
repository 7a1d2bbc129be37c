"""Speaks the adapter protocol: one process for each request, one JSON object in and one out."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, Literal, TypeVar

from pydantic import BaseModel, Field, StrictBool, StrictInt, ValidationError

from paylab import limits
from paylab.errors import InputError, TargetError

PROTOCOL = 1
_WATCH_S = 0.05
_SHOWN_CHARACTERS = 200


class Receipt(BaseModel):
    status: StrictInt = Field(ge=100, le=599)


class Snapshot(BaseModel):
    settled: StrictBool
    state: dict[str, Any] = Field(default_factory=dict)
    queries: dict[str, str] = Field(default_factory=dict)
    synthetic: StrictBool = False


Reply = TypeVar("Reply", Receipt, Snapshot)


class Adapter:
    """Raises TargetError for a request that got no proper answer."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], timeout_s: float) -> None:
        self._argv, self._env, self._timeout_s = argv, env, timeout_s
        # The end of what it has written to stderr.
        self.log = b""

    def deliver(self, body: str, headers: dict[str, str]) -> Receipt:
        return self._ask("deliver", {"body": body, "headers": headers}, Receipt)

    def snapshot(self, order: str) -> Snapshot:
        return self._ask("snapshot", {"order": order}, Snapshot)

    def _ask(self, op: Literal["deliver", "snapshot"], fields: dict[str, Any], model: type[Reply]) -> Reply:
        code, output = self._run(op, json.dumps({"protocol": PROTOCOL, "op": op, **fields}).encode() + b"\n")
        try:
            answer = json.loads(output, parse_constant=str)
        except (ValueError, RecursionError):
            answer = None
        if isinstance(answer, dict) and isinstance(answer.get("refused"), str):
            raise InputError(f"The adapter refused to run: {answer['refused'][:_SHOWN_CHARACTERS]}")
        if code:
            raise TargetError(f"the adapter exited with code {code} on `{op}`")
        if not isinstance(answer, dict) or _depth(answer) > limits.NESTING_DEPTH:
            shown = output.decode(errors="replace").strip()[:_SHOWN_CHARACTERS] or "nothing"
            raise TargetError(f"the adapter's answer to `{op}` is not one JSON object. It printed: {shown}")
        try:
            return model.model_validate(answer)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            raise TargetError(
                f"the adapter's answer to `{op}` is unfit: `{problem['loc'][0]}`: {problem['msg']}"
            ) from None

    def _run(self, op: str, request: bytes) -> tuple[int, bytes]:
        """Files, where pipes would stay open for as long as anything that the adapter has started."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(request)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    self._argv, stdin=stdin, stdout=stdout, stderr=stderr, env=self._env, start_new_session=True
                )
            except OSError as error:
                raise InputError(
                    f"The adapter `{self._argv[0]}` could not be run: {error.strerror}.",
                    next_step="Give each word as an argument of its own, as in: --adapter python3 adapter.py",
                ) from error
            try:
                code = self._wait(process, op, stdout, stderr)
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
                stderr.seek(max(_size(stderr) - limits.SAVED_LOG_BYTES, 0))
                self.log = (self.log + stderr.read(limits.SAVED_LOG_BYTES))[-limits.SAVED_LOG_BYTES :]
            stdout.seek(0)
            return code, stdout.read(limits.REPLY_BYTES)

    def _wait(self, process: subprocess.Popen[bytes], op: str, stdout: IO[bytes], stderr: IO[bytes]) -> int:
        deadline = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_WATCH_S)
            if _size(stdout) > limits.REPLY_BYTES or _size(stderr) > limits.TARGET_OUTPUT_BYTES:
                raise TargetError(f"the adapter flooded its output on `{op}`")
            if process.returncode is not None:
                return process.returncode
        raise TargetError(f"the adapter did not answer `{op}` within {self._timeout_s:g} s (`timeout`)")


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for each in level if isinstance(each, dict | list) for item in _members(each)]:
        depth += 1
    return depth


def _members(container: dict[str, Any] | list[Any]) -> list[Any]:
    return list(container.values()) if isinstance(container, dict) else container
