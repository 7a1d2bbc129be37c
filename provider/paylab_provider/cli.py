"""`python -m paylab_provider serve | ledger`."""

import json
import os
import secrets
import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import click
from werkzeug.test import Client

from paylab_provider.api import app_of, create_api
from paylab_provider.control.app import create_control
from paylab_provider.control.views import whole_ledger
from paylab_provider.core.state import Provider
from paylab_provider.database import open_store, read_store
from paylab_provider.dialects import DIALECTS
from paylab_provider.server import Server

PORT = click.IntRange(1, 65535)

database_option = click.option(
    "--database",
    type=click.Path(dir_okay=False, path_type=Path),
    default="/data/ledger.sqlite",
    show_default=True,
    help="The SQLite file. The default is where the provider's image keeps it.",
)


@click.group()
def commands() -> None:
    """A mock payment provider."""


@commands.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=PORT, default=8080, show_default=True)
@click.option("--control-port", type=PORT, default=8081, show_default=True)
@database_option
def serve(host: str, port: int, control_port: int, database: Path) -> None:
    """Serve the API and the control API. The control token comes from PAYLAB_CONTROL_TOKEN."""
    token = os.environ.get("PAYLAB_CONTROL_TOKEN") or secrets.token_urlsafe()
    # Every commit is already in the file, so there is nothing to finish. PID 1 has no default for these signals.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: os._exit(0))
    try:
        provider = Provider(open_store(database), token, on_dialect=app_of)
        # After a restart, nobody chooses the dialect again.
        if name := provider.store.setting("dialect"):
            app_of(DIALECTS[name])
        # The control port comes last, so that an answer from /health vouches for both.
        api = Server(create_api(provider), host, port)
        control = Server(create_control(provider), host, control_port)
    except sqlite3.Error as error:
        raise click.ClickException(f"cannot use the database {database}: {error}") from error
    except (OSError, ValueError) as error:
        raise click.ClickException(f"cannot listen on {host}, ports {port} and {control_port}: {error}") from error
    threading.Thread(target=api.serve_forever, daemon=True).start()
    control.serve_forever()


@commands.command()
@database_option
def ledger(database: Path) -> None:
    """Print the ledger as JSON, whether or not the provider is running."""
    try:
        with closing(read_store(database)) as store:
            click.echo(json.dumps(whole_ledger(store), indent=2))
    except sqlite3.Error as error:
        raise click.ClickException(f"cannot read a ledger from {database}: {error}") from error


def rehearse() -> None:
    """For a process that forks providers. Flask and click fill their caches at first use, here on a throwaway store."""
    serve.make_context("serve", [])
    for dialect in DIALECTS.values():
        app_of(dialect)
    with closing(open_store(None)) as store:
        provider = Provider(store, "")
        Client(create_control(provider)).get("/health")
        headers = {"Authorization": "Bearer sk_test_rehearsal", "Idempotency-Key": "rehearsal"}
        Client(create_api(provider)).post("/charges", json={"amount": 100, "currency": "usd"}, headers=headers)


def main(argv: list[str]) -> None:
    commands.main(argv, prog_name="python -m paylab_provider")
