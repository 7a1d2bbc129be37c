"""Requests to a target's own HTTP server."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from types import MappingProxyType
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from paylab import limits
from paylab.clients.driver import Driver
from paylab.config.operations import Request
from paylab.config.placeholders import fill, fill_text
from paylab.errors import TargetError
from paylab.stages.base import Address
from paylab.trace.events import Reply

# Nothing here is TLS, and loading the trust store would cost more than the request.
_PLAIN: dict[str, Any] = {"verify": False, "trust_env": False}


class Answer(NamedTuple):
    # None if the connection ended with no answer.
    status: int | None
    body: bytes = b""
    # By their names in lower case.
    headers: Mapping[str, str] = MappingProxyType({})


class _OneSite(DefaultCookiePolicy):
    """Every request goes to the app, whichever domain and scheme it takes itself to be served from."""

    def _any_domain(self, *_: Any, **__: Any) -> bool:
        return True

    set_ok_domain = return_ok_domain = domain_return_ok = return_ok_secure = _any_domain


def new_cookies(copied: Iterable[Cookie] = ()) -> CookieJar:
    jar = CookieJar(_OneSite())
    for cookie in copied:
        jar.set_cookie(cookie)
    return jar


class Endpoint(NamedTuple):
    address: Address
    headers: dict[str, str]

    def client(self, cookies: CookieJar | None = None) -> httpx2.AsyncClient:
        """For calls, which can be cancelled. The player keeps their deadline."""
        return httpx2.AsyncClient(
            base_url=f"http://{self.address}", headers=self.headers, cookies=cookies, timeout=None, **_PLAIN
        )

    def request(
        self,
        method: str,
        path: str,
        headers: dict[str, str],
        body: str,
        timeout_s: float,
        most_bytes: int = limits.REPLY_BYTES,
        cookies: CookieJar | None = None,
    ) -> Answer:
        """On a connection of its own. Raises TimeoutError."""
        every = httpx2.Headers(self.headers, encoding="utf-8")
        every.update(httpx2.Headers(headers, encoding="utf-8"))
        content = bytearray()
        try:
            with (
                httpx2.Client(cookies=cookies, timeout=timeout_s, **_PLAIN) as client,
                client.stream(method, f"http://{self.address}{path}", headers=every, content=body.encode()) as response,
            ):
                # The status is the acknowledgement, whatever becomes of the body.
                with suppress(httpx2.RequestError):
                    for chunk in response.iter_bytes() if most_bytes else ():
                        content += chunk
                        if len(content) > most_bytes:
                            break
                return Answer(response.status_code, bytes(content), dict(response.headers))
        except (httpx2.LocalProtocolError, httpx2.InvalidURL) as error:
            raise TargetError(f"the request in the config is not valid HTTP: {error}") from error
        except httpx2.TimeoutException as error:
            raise TimeoutError from error
        except httpx2.RequestError:
            return Answer(None)


class HttpDriver(Driver):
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
                self._endpoint.client(prepared.get("cookies")) as client,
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
