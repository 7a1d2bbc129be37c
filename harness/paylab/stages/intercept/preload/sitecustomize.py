"""Runs at the start of a Python target whose hosts paylab intercepts. It must work from Python 3.6 on."""

import os
import socket
import ssl
import sys
from contextlib import suppress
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

    def led_port(port: Any) -> Any:
        # A target that is forked from a preloader gets its port after this module has run.
        return (tls_port or int(os.environ["PAYLAB_REDIRECT_PORT"])) if port == _HTTPS_PORT else port

    def redirecting(connect: Any) -> Any:
        def connect_to_proxy(sock: socket.socket, address: Any) -> Any:
            if sock.family == socket.AF_INET and led(address[0]) == _LOOPBACK:
                address = (_LOOPBACK, led_port(address[1]))
            return connect(sock, address)

        return connect_to_proxy

    socket.getaddrinfo = lambda host, *args, **kwargs: resolve(led(host), *args, **kwargs)
    for method in ("connect", "connect_ex"):
        setattr(socket.socket, method, redirecting(getattr(socket.socket, method)))
    sys.meta_path.insert(0, _OnImport("uvloop", lambda uvloop: _redirect_loop(uvloop.Loop, led, led_port)))


def _redirect_loop(loop_class: Any, led: Any, led_port: Any) -> None:
    """uvloop, which uvicorn prefers, looks up names and connects without the module `socket`."""
    resolve, connect = loop_class.getaddrinfo, loop_class.create_connection

    async def getaddrinfo(loop: Any, host: Any, *args: Any, **kwargs: Any) -> Any:
        return await resolve(loop, led(host), *args, **kwargs)

    async def create_connection(
        loop: Any, protocol_factory: Any, host: Any = None, port: Any = None, **kwargs: Any
    ) -> Any:
        if led(host) == _LOOPBACK:
            if kwargs.get("ssl") and kwargs.get("server_hostname") is None:
                kwargs["server_hostname"] = host
            host, port = _LOOPBACK, led_port(port)
        return await connect(loop, protocol_factory, host, port, **kwargs)

    loop_class.getaddrinfo, loop_class.create_connection = getaddrinfo, create_connection


class _OnImport:
    """Calls `change` with that module once it is imported, if it ever is."""

    def __init__(self, name: str, change: Any) -> None:
        self._name, self._change = name, change

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_change(module: Any) -> None:
                execute(module)
                self._change(module)

            spec.loader.exec_module = execute_and_change
        return spec


def _note(notes: str) -> None:
    with suppress(OSError), open(notes, "ab") as file:
        file.write(os.fsencode(f"{os.getpid()} {getattr(sys, 'argv', [''])[0]}\n"))


def _run_shadowed() -> None:
    """Python loads only the first sitecustomize on its path, and the target may rely on the next."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER])
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


_trust_authority()
if "PAYLAB_REDIRECT_PORT" in os.environ:
    _redirect(os.environ["PAYLAB_REDIRECT_HOSTS"], int(os.environ["PAYLAB_REDIRECT_PORT"]))
if "PAYLAB_PRELOAD_NOTES" in os.environ:
    _note(os.environ["PAYLAB_PRELOAD_NOTES"])
_run_shadowed()
