"""Asks the proxy's resolver which names a target looked up in vain."""

import json
from collections.abc import Iterable
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from paylab.errors import LabError
from paylab.stages.base import Address

# The answer takes a millisecond. This only bounds a proxy that has hung.
_TIMEOUT_S = 20


def failed_lookups(proxy_control: Address, token: str, known_hosts: Iterable[str]) -> list[tuple[str, int]]:
    """Some resolvers skip the hosts file, and so ask even for `localhost` and the `known_hosts`."""
    try:
        with closing(HTTPConnection(*proxy_control, timeout=_TIMEOUT_S)) as proxy:
            proxy.request("GET", "/lookups", headers={"Authorization": f"Bearer {token}"})
            answer = proxy.getresponse()
            body = answer.read()
    except (OSError, HTTPException) as error:
        raise LabError(f"The proxy stopped answering, so your target was not judged: {error}") from error
    if answer.status != HTTPStatus.OK:
        raise LabError(f"The proxy answered GET /lookups with {answer.status}: {body.decode(errors='replace')}")
    known = {*map(str.lower, known_hosts)}
    return [
        (each["host"], each["clock_ns"])
        for each in json.loads(body)["lookups"]
        if each["host"] not in known and "localhost" not in each["host"].split(".")
    ]
