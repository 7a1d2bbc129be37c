"""Calls an ordinary HTTP endpoint."""

from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2

from paylab import limits
from paylab.clients.base import Endpoint, ToolDriver
from paylab.config.placeholders import fill, fill_text
from paylab.config.target import Request
from paylab.errors import TargetError
from paylab.trace.events import Reply


class HttpDriver(ToolDriver):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint = endpoint

    def connect(self) -> Future[None]:
        connected: Future[None] = Future()
        connected.set_result(None)
        return connected

    def prepare(self, request: Request, values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "method": request.method,
            "path": fill_text(request.path or "/", values, partial(quote, safe="")),
            "headers": {name: fill_text(text, values) for name, text in request.headers.items()},
            "json": fill(request.json_, values),
        }

    async def _exchange(self, prepared: dict[str, Any]) -> Reply | None:
        headers = {name: text.encode() for name, text in prepared["headers"].items()}
        body = bytearray()
        try:
            async with (
                self._endpoint.client() as client,
                client.stream(prepared["method"], prepared["path"], headers=headers, json=prepared["json"]) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > limits.REPLY_BYTES:
                        raise TargetError(f"the reply is over the limit of {limits.REPLY_BYTES:,} bytes")
        except (httpx2.LocalProtocolError, httpx2.InvalidURL) as error:
            raise TargetError(f"the request in the config is not valid HTTP: {error}") from error
        except httpx2.RequestError:
            return None
        text = body.decode(response.encoding or "utf-8", errors="replace")
        return Reply(texts=[text] if text else [], is_error=response.status_code >= 400, status=response.status_code)
