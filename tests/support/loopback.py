"""Ports and requests for the servers that tests start."""

import socket
from contextlib import contextmanager

import requests


@contextmanager
def reserved_port():
    """Bound but not listening, which keeps the port from others and leaves it to the server."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def direct_request(method, url, **options):
    """Past any proxy that the environment names."""
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, **options)
