"""The command line. The proxy starts once for every case, so it imports nothing beyond h11 and the standard library."""

import argparse
import asyncio
import functools
import os
import sys

from paylab_proxy.service import serve
from paylab_proxy.sockets import MAX_PORT, parse_address
from paylab_proxy.toxiproxy import describe_lanes


def main(argv: list[str]) -> None:
    options = _parser().parse_args(argv)
    try:
        if options.command == "toxics":
            print(asyncio.run(describe_lanes(options.control_port)))
        else:
            asyncio.run(serve(options, os.environ.get("PAYLAB_CONTROL_TOKEN") or os.urandom(24).hex()))
    except OSError as error:
        sys.exit(f"paylab_proxy: {error}")


def rehearse() -> None:
    """For a process that forks proxies, so that none of them has to build the parser."""
    _parser().parse_args(["serve"])


def port(text: str) -> int:
    if not 0 < int(text) <= MAX_PORT:
        raise ValueError(text)
    return int(text)


@functools.cache
def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="paylab_proxy")
    commands = parser.add_subparsers(dest="command", required=True)
    serving = commands.add_parser("serve", help="run Toxiproxy and the tap")
    serving.add_argument("--host", default="127.0.0.1")
    serving.add_argument("--port", type=port, default=8080, help="leads to the provider")
    serving.add_argument("--tls-port", type=port, help="leads to the provider too, or to a stub")
    serving.add_argument("--smtp-port", type=port, help="takes every mail")
    serving.add_argument(
        "--resolver", type=parse_address, metavar="HOST:PORT", help="notes DNS lookups, and fails them"
    )
    serving.add_argument("--provider", type=parse_address, default="provider:8080", metavar="HOST:PORT")
    serving.add_argument("--toxiproxy", default="toxiproxy-server", metavar="BINARY")
    listing = commands.add_parser("toxics", help="print the lanes and toxics of a proxy that runs here")
    for command in (serving, listing):
        command.add_argument("--control-port", type=port, default=8081)
    return parser
