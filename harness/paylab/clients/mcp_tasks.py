"""Follows a tool call that runs as a task to its result. The SDK has no client for tasks.

They are a part of revision 2025-11-25. From 2026-07-28 on they are an extension, with other messages.
"""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from mcp import ClientSession
from mcp.client import MCPMessage, SendNext
from mcp.client.context import ClientRequestContext
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    INTERNAL_ERROR,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    ErrorData,
    InputRequest,
    Request,
    Tool,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel, TypeAdapter

_EXTENSION = "io.modelcontextprotocol/tasks"
# Also the wait where the server names none. A call of 30 s then stays far below the limit on messages.
_LEAST_POLL_MS = 20

Message = MCPMessage[ClientSession]
Json = dict[str, Any]


class _TaskRequest(Request[Json, str]):
    pass


class _RoutedTaskRequest(_TaskRequest):
    name_param: ClassVar[str | None] = "taskId"


class Tasks:
    """Middleware for the client. Only a tool that insists is run as a task, so all others get a plain call."""

    def __init__(self, tools: list[Tool], on_task: Callable[[], None]) -> None:
        self._tools, self._on_task = tools, on_task
        # The loop keeps only weak references.
        self._background: set[asyncio.Task[Any]] = set()

    async def __call__(self, message: Message, call_next: SendNext) -> Json:
        session = message.context
        if message.method.startswith("tasks/") and _is_modern(session):
            return await call_next(_with_extension(message))
        if message.method != "tools/call":
            return await call_next(message)
        if self._is_listed_as_task(message):
            return await self._run(replace(message, params={**message.params, "task": {}}), call_next)
        try:
            return await call_next(message)
        except MCPError as error:
            if not (_is_modern(session) and _asks_for_extension(error)):
                raise
        return await self._run(_with_extension(message), call_next)

    def _is_listed_as_task(self, message: Message) -> bool:
        tasks = (offered := message.context.server_capabilities) and offered.tasks
        if not (tasks and tasks.requests and tasks.requests.tools and tasks.requests.tools.call is not None):
            return False
        named = (tool for tool in self._tools if tool.name == message.params["name"])
        return any(tool.execution and tool.execution.task_support == "required" for tool in named)

    async def _run(self, message: Message, call_next: SendNext) -> Json:
        self._on_task()
        session = message.context

        async def create() -> Json:
            return await call_next(message)

        # A call may be cancelled before its task's id has come, and only that id can cancel the task.
        creating = self._start(create())
        try:
            first = await asyncio.shield(creating)
            task = _task_in(first, session)
            return await _follow(session, task["taskId"]) if task else first
        except asyncio.CancelledError:
            self._start(_cancel(session, creating))
            raise
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its task is malformed ({error})") from error

    def _start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._background.add(started := asyncio.create_task(work))
        started.add_done_callback(self._background.discard)
        return started


async def _follow(session: ClientSession, task_id: str) -> Json:
    """Returns or raises what a plain call would have."""
    answered: set[str] = set()
    while True:
        task = await _poll(session, "tasks/get", taskId=task_id)
        status = task["status"]
        if status == "cancelled":
            raise MCPError(INTERNAL_ERROR, task.get("statusMessage") or "The task was cancelled.")
        if status != "working" and not _is_modern(session):
            return await _result(session, task)
        if status == "completed":
            return {"resultType": "complete", **task["result"]}
        if status == "failed":
            raise MCPError.from_error_data(ErrorData.model_validate(task["error"]))
        if asked := {key: each for key, each in (task.get("inputRequests") or {}).items() if key not in answered}:
            answered |= asked.keys()
            answers = {key: await _answer(session, key, each) for key, each in asked.items()}
            await _poll(session, "tasks/update", taskId=task_id, inputResponses=answers)
        await asyncio.sleep(max(task.get("pollIntervalMs") or task.get("pollInterval") or 0, _LEAST_POLL_MS) / 1000)


async def _result(session: ClientSession, task: Json) -> Json:
    """It waits for the task's end, and meanwhile the server sends the task's questions."""
    try:
        return await _send(session, "tasks/result", taskId=task["taskId"])
    except SessionNotFoundError as error:
        raise ConnectionClosedError.from_error_data(error.error) from error
    except MCPError as error:
        # A server may keep the reason for a failure in the status alone.
        reason = task.get("statusMessage") if task["status"] == "failed" else None
        if reason and reason not in error.message:
            raise type(error)(error.code, f"{reason}\n{error.message}", error.data) from error
        raise


async def _poll(session: ClientSession, method: str, **params: Any) -> Json:
    """An error here, as from a new process that does not know the task, says nothing of the payment."""
    try:
        return await _send(session, method, **params)
    except MCPError as error:
        raise ConnectionClosedError.from_error_data(error.error) from error


async def _answer(session: ClientSession, key: str, asked: Json) -> Json:
    request: InputRequest = TypeAdapter(InputRequest).validate_python(asked, by_name=False)
    answer = await session.dispatch_input_request(ClientRequestContext(session=session, request_id=key), request)
    if isinstance(answer, ErrorData):
        raise MCPError.from_error_data(answer)
    return answer.model_dump(mode="json", by_alias=True, exclude_none=True)


async def _cancel(session: ClientSession, creating: asyncio.Task[Json]) -> None:
    tasks = (offered := session.server_capabilities) and offered.tasks
    # The call is over for its caller, whatever the server answers.
    with suppress(Exception):
        task = _task_in(await creating, session)
        if task and (_is_modern(session) or (tasks and tasks.cancel is not None)):
            await _send(session, "tasks/cancel", taskId=task["taskId"])


async def _send(session: ClientSession, method: str, **params: Any) -> Json:
    request = _RoutedTaskRequest if _is_modern(session) else _TaskRequest
    return (await session.send_request(request(method=method, params=params), RootModel[Json])).root


def _task_in(result: Json, session: ClientSession) -> Json | None:
    if _is_modern(session):
        return result if result.get("resultType") == "task" else None
    return result.get("task")


def _is_modern(session: ClientSession) -> bool:
    return session.protocol_version in MODERN_PROTOCOL_VERSIONS


def _asks_for_extension(error: MCPError) -> bool:
    return error.code == MISSING_REQUIRED_CLIENT_CAPABILITY and _EXTENSION in str(error.data)


def _with_extension(message: Message) -> Message:
    declared: Mapping[str, Any] = message.meta[CLIENT_CAPABILITIES_META_KEY]
    return message.with_meta({CLIENT_CAPABILITIES_META_KEY: {**declared, "extensions": {_EXTENSION: {}}}})
