"""`python -m paylab_tool VARIANT [--port N]`: serve one reference tool, on stdio or Streamable HTTP."""

import argparse
import functools
import importlib

import anyio
import requests
import uvicorn
from mcp import Client
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse

from paylab_tool import flawed, forwarding, sound
from paylab_tool.hardened import Hardened
from paylab_tool.payments import Payments
from paylab_tool.server import create_server

VARIANTS: dict[str, type[Payments]] = {
    "seeded": forwarding.Seeded,
    "fixed": forwarding.Fixed,
    "hardened": Hardened,
    "sound-forwarding": forwarding.Forwarding,
    "sound-retrying": sound.Retrying,
    "sound-chatty": sound.Chatty,
    "sound-serial": sound.Serial,
    "sound-busy": sound.Busy,
    "sound-rekeying": sound.Rekeying,
    "sound-queued": sound.Queued,
    "flaw-fresh-key": flawed.FreshKey,
    "flaw-keyless-refund": flawed.KeylessRefund,
    "flaw-key-per-process": flawed.KeyPerProcess,
    "flaw-key-from-payload": flawed.KeyFromPayload,
    "flaw-key-with-amount": flawed.KeyWithAmount,
    "flaw-key-cut-short": flawed.KeyCutShort,
    "flaw-key-without-tenant": flawed.KeyWithoutTenant,
    "flaw-doubt-as-failure": flawed.DoubtAsFailure,
    "flaw-receipt-fails-payment": flawed.ReceiptFailsPayment,
    "flaw-forgets-success": flawed.ForgetsSuccess,
    "flaw-claims-too-late": flawed.ClaimsTooLate,
    "flaw-forgets-cancelled": flawed.ForgetsCancelled,
    "flaw-intents-in-memory": flawed.IntentsInMemory,
    "flaw-claim-outlives-crash": flawed.ClaimOutlivesCrash,
    "flaw-pending-as-final": flawed.PendingAsFinal,
    "flaw-trusts-empty-search": flawed.TrustsEmptySearch,
    "flaw-amount-made-positive": flawed.AmountMadePositive,
    "deep-restarts-on-search-error": flawed.RestartsOnSearchError,
    "deep-recovers-outside-storage": flawed.RecoversOutsideStorage,
}

# What anyio and uvicorn import only as they start. A process that is forked from this one then need not.
for _module in ("anyio._backends._asyncio", "uvicorn.lifespan.on", "uvicorn.loops.auto", "uvicorn.protocols.http.auto"):
    importlib.import_module(_module)

_chosen: list[Payments] = []
# Made on import, so that a process that is forked afterwards does not pay for the schemas again.
_server = create_server(functools.partial(_chosen.__getitem__, -1))


@_server.custom_route("/health", methods=["GET"])  # type: ignore[untyped-decorator]
async def _health(_: Request) -> JSONResponse:
    return JSONResponse({"ok": True})


_parser = argparse.ArgumentParser("paylab_tool", description="Serve one of paylab's reference MCP tools.")
_parser.add_argument("variant", choices=VARIANTS, metavar="VARIANT", help=", ".join(VARIANTS))
_parser.add_argument("--port", type=int, help="Serve Streamable HTTP at /mcp. Without it, stdio.")
_parser.add_argument("--host", default="127.0.0.1")


def rehearse() -> None:
    """For a process that forks tools. The SDK builds its validators at the first message of each kind."""

    async def talk() -> None:
        async with Client(_server) as client:
            await client.list_tools()
            await client.call_tool("charge_payment", {})  # Refused before it reaches any variant.

    _parser.parse_args(["fixed"])
    requests.Request("POST", "http://127.0.0.1/", json={}).prepare()
    anyio.run(talk)


def main(argv: list[str]) -> int:
    arguments = _parser.parse_args(argv)
    _chosen.append(VARIANTS[arguments.variant]())
    if arguments.port is None:
        _server.run("stdio")
        return 0
    security = TransportSecuritySettings(allowed_hosts=["localhost:*", "127.0.0.1:*", "tool:*"])
    app = _server.streamable_http_app(transport_security=security)
    uvicorn.run(app, host=arguments.host, port=arguments.port, log_config=None, ws="none", timeout_graceful_shutdown=1)
    return 0
