"""The user's own running app, which the lab did not start. It must be on this machine's loopback.

Events that are signed with an app's real secret would mark its orders as paid, so none may reach a shared server.
"""

import ipaddress
import re
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress

import httpx2

from paylab.clients.http import Answer
from paylab.config.typo_hints import shortened
from paylab.errors import InputError

_LOOPBACKS = ("127.0.0.1", "::1")
_EXAMPLE = "Write the host, the port and the path, as in localhost:3000/webhook."
# As the Stripe CLI waits.
TIMEOUT_S = 30
# Only the start of a refusal is ever shown.
_REPLY_BYTES = 4096


class LocalApp:
    def __init__(self, typed: str) -> None:
        """Raises InputError. It makes no connection, since the app may start later."""
        self._url = _read_url(typed)
        self.url = str(self._url)
        self.port = self._url.port or (443 if self._url.scheme == "https" else 80)
        # Looked up once, so that a name cannot lead elsewhere later.
        self.addresses = _loopback_addresses(self._url.raw_host.decode())

    def post(self, body: str, headers: Mapping[str, str]) -> Answer:
        """With no status, the answer's body says what went wrong."""
        problem = ""
        # A development server listens on only one of the addresses of `localhost`, and it may be either.
        for address in self.addresses:
            try:
                return self._post_to(address, body, headers)
            except httpx2.ConnectError as error:
                problem = str(error) if "SSL" in str(error) else problem
            except httpx2.TimeoutException:
                return Answer(None, f"no answer within {TIMEOUT_S} s".encode())
            except httpx2.RequestError:
                return Answer(None, b"the connection ended with no HTTP answer")
        problem = f"TLS failed: {problem}" if problem else f"nothing listens at {self._url.netloc.decode()}"
        return Answer(None, problem.encode())

    def _post_to(self, address: str, body: str, headers: Mapping[str, str]) -> Answer:
        request = httpx2.Request(
            "POST",
            self._url.copy_with(host=address),
            headers={**headers, "Host": self._url.netloc.decode(), "User-Agent": "paylab", "Accept": "*/*"},
            content=body.encode(),
            extensions={"timeout": httpx2.Timeout(TIMEOUT_S).as_dict(), "sni_hostname": self._url.raw_host.decode()},
        )
        deadline, reply = time.monotonic() + TIMEOUT_S, b""
        # A bare transport follows no redirect and no proxy variable. A development certificate is signed by nobody.
        with httpx2.HTTPTransport(verify=False) as transport, closing(transport.handle_request(request)) as response:
            if response.has_redirect_location:
                reply = f"a redirect to {response.headers['Location']}, which is not followed".encode()
                return Answer(response.status_code, reply)
            # The status is the acknowledgement, whatever becomes of the body.
            with suppress(httpx2.RequestError):
                for chunk in response.iter_bytes():
                    reply += chunk
                    if len(reply) > _REPLY_BYTES or time.monotonic() > deadline:
                        break
            return Answer(response.status_code, reply[:_REPLY_BYTES])


def _read_url(typed: str) -> httpx2.URL:
    text = re.sub(r"^:?(?=[0-9]+(?:[/?]|$))", "localhost:", typed.strip())
    text = text if re.match(r"[A-Za-z]+://", text) else f"http://{text}"
    if re.match(r"\w+://[^/?#]*@", text):
        raise InputError("The address to forward to cannot hold a user or a password.", next_step=_EXAMPLE)
    try:
        url = httpx2.URL(text)
        is_sound = url.scheme in ("http", "https") and re.fullmatch(rb"[\w.:-]+", url.raw_host)
    except (httpx2.InvalidURL, UnicodeError):
        is_sound = False
    # `http:/localhost` would otherwise be read as a path on the host `http`.
    if not is_sound or url.raw_host in (b"http", b"https") or not 0 < (80 if url.port is None else url.port) < 2**16:
        raise InputError(f"`{shortened(typed)}` is not an HTTP address to forward to.", next_step=_EXAMPLE)
    return url.copy_with(fragment=None)


def _loopback_addresses(host: str) -> tuple[str, ...]:
    # Servers print the last two as their address. Browsers take any name under `localhost` for this machine.
    if host.removesuffix(".").rpartition(".")[2] == "localhost" or host in ("0.0.0.0", "::"):
        return _LOOPBACKS
    next_step = "Forward to localhost. For an app in a container, publish its port there."
    try:
        found = tuple(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None)))
    except (OSError, UnicodeError) as error:
        raise InputError(f"The host `{shortened(host)}` is not known here.", next_step=next_step) from error
    if not all(ipaddress.ip_address(address).is_loopback for address in found):
        message = f"`{shortened(host)}` is not this machine's loopback, and signed events go nowhere else."
        raise InputError(message, next_step=next_step)
    return found
