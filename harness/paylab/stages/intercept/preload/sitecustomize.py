"""Runs at the start of a Python target whose hosts paylab intercepts. It must work from Python 3.6 on."""

import os
import socket
import ssl
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_LOOPBACK = "127.0.0.1"
_HTTPS_PORT = 443


def _trust_authority() -> None:
    """An SDK that names its own CA bundle, as Stripe's does, never looks at SSL_CERT_FILE."""
    load = ssl.SSLContext.load_verify_locations

    def load_with_ours(context: ssl.SSLContext, *args: Any, **kwargs: Any) -> None:
        load(context, *args, **kwargs)
        load(context, os.path.join(_FOLDER, "ca.pem"))

    ssl.SSLContext.load_verify_locations = load_with_ours  # type: ignore[method-assign,assignment]


def _redirect(hosts: str, tls_port: int) -> None:
    """Some clients keep only the address from a lookup, so the port is changed on connecting."""
    resolve = socket.getaddrinfo

    def led(host: Any) -> Any:
        name = host.decode("latin-1") if isinstance(host, bytes) else str(host)
        return _LOOPBACK if name.lower().rstrip(".") in hosts.split(",") else host

    def redirecting(connect: Any) -> Any:
        def connect_to_proxy(sock: socket.socket, address: Any) -> Any:
            if sock.family == socket.AF_INET and led(address[0]) == _LOOPBACK:
                # A target that is forked from a preloader gets its port after this module has run.
                port = tls_port or int(os.environ["PAYLAB_REDIRECT_PORT"])
                address = (_LOOPBACK, port if address[1] == _HTTPS_PORT else address[1])
            return connect(sock, address)

        return connect_to_proxy

    socket.getaddrinfo = lambda host, *args, **kwargs: resolve(led(host), *args, **kwargs)
    for method in ("connect", "connect_ex"):
        setattr(socket.socket, method, redirecting(getattr(socket.socket, method)))


def _run_shadowed() -> None:
    """Python loads only the first sitecustomize on its path, and the target may rely on the next."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER])
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


_trust_authority()
if "PAYLAB_REDIRECT_PORT" in os.environ:
    _redirect(os.environ["PAYLAB_REDIRECT_HOSTS"], int(os.environ["PAYLAB_REDIRECT_PORT"]))
_run_shadowed()
