"""Leads a target's HTTPS hosts into the proxy, with a CA that only that target trusts."""

import functools
import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# Names a file to which each preload adds its pid and its script.
NOTES_VARIABLE = "PAYLAB_PRELOAD_NOTES"
_PRELOADS = Path(__file__).with_name("preload")
_PYTHON_PRELOAD = "sitecustomize.py"
_NODE_PRELOAD = "redirect.cjs"
_AUTHORITY = "ca.pem"
_TRUST_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

_issuing = threading.Lock()


@dataclass(frozen=True)
class Interception:
    """All three are PEM. The proxy gets `certificate` and `key`; the target gets `authority` alone."""

    hosts: tuple[str, ...]
    authority: str
    certificate: str
    key: str = field(repr=False)

    def write(self, folder: Path) -> None:
        """Write what a target needs, readable by whichever user it runs as."""
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)
        preloads = {name: (_PRELOADS / name).read_bytes() for name in (_PYTHON_PRELOAD, _NODE_PRELOAD)}
        for name, content in {_AUTHORITY: self.authority.encode(), **preloads}.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o644)

    def env(self, folder: str, env: Mapping[str, str], redirect_port: int | None = None) -> dict[str, str]:
        """`env`, with what makes a target trust the CA. `folder` is where the target sees what `write` wrote.

        Where the hosts' names cannot be led to the proxy, the preloads send them to `redirect_port` on loopback.
        """
        added = dict.fromkeys(_TRUST_VARIABLES, f"{folder}/{_AUTHORITY}")
        added["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")]))
        if redirect_port is not None:
            script = json.dumps(f"{folder}/{_NODE_PRELOAD}", ensure_ascii=False)
            added["NODE_OPTIONS"] = f"--require {script} {env.get('NODE_OPTIONS', '')}".strip()
            added["PAYLAB_REDIRECT_HOSTS"] = ",".join(self.hosts).lower()
            added["PAYLAB_REDIRECT_PORT"] = str(redirect_port)
        return {**env, **added}


def issue(hosts: tuple[str, ...]) -> Interception:
    """The same hosts get the same certificates for the life of the process, from whichever thread."""
    with _issuing:
        return _issue(hosts)


@functools.cache
def _issue(hosts: tuple[str, ...]) -> Interception:
    from paylab.stages.intercept.certificates import sign

    return Interception(hosts, *sign(hosts))
