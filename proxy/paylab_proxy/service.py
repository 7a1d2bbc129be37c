"""Puts the parts together and runs them until a signal comes."""

import asyncio
import signal
import socket
from argparse import Namespace
from functools import partial

from paylab_proxy.control import Control
from paylab_proxy.events import EventLog
from paylab_proxy.listener import Listener
from paylab_proxy.model import PROVIDER_HOP
from paylab_proxy.sinks.effects import Effects
from paylab_proxy.sinks.resolver import Resolver
from paylab_proxy.sinks.stubs import Stubs
from paylab_proxy.sockets import Address
from paylab_proxy.tap import Tap
from paylab_proxy.toxiproxy import Toxiproxy


async def serve(options: Namespace, token: str) -> None:
    stopping = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)

    events, effects, resolver = EventLog(), Effects(), Resolver()
    # The fixed ports are taken first, so that no ephemeral one can land on them.
    control_listener = Listener(Address(options.host, options.control_port), events)
    tls_listener = Listener(Address(options.host, options.tls_port), events) if options.tls_port else None
    mail_socket = socket.create_server((options.host, options.smtp_port)) if options.smtp_port else None
    if options.resolver:
        resolver.listen(options.resolver)
    tap = Tap(options.host, events, Stubs(effects))
    provider_hop = tap.add_hop(PROVIDER_HOP, options.provider, options.port)
    if tls_listener:
        tls_listener.start(partial(tap.serve_tls_caller, provider_hop), provider_hop.activity)

    async with Toxiproxy(options.toxiproxy, options.control_port, events) as toxiproxy:
        if mail_socket:
            from paylab_proxy.sinks.mail import serve_mail

            await serve_mail(mail_socket, effects, events)
        if await toxiproxy.wait_until_ready(stopping):
            # An early health check has been waiting in the port's backlog, which spares its sender a second try.
            control_listener.start(Control(tap, effects, resolver, toxiproxy, token).serve)
            await stopping.wait()
        # Before Toxiproxy goes, or its lanes' closes would be recorded as if a toxic had made them.
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
