"""Targets that paylab did not write: the examples, and the small servers in tests/targets/servers."""

import json
import shutil
import subprocess
import sys

from support import npm
from support.cache import cached_folder
from support.runs import ROOT, run

EXAMPLES = ROOT / "examples"
SERVERS = ROOT / "tests" / "targets" / "servers"
INSTALL_TIMEOUT_S = 300


def node_modules(example):
    pins = json.loads((EXAMPLES / example / "package.json").read_text())["dependencies"]
    return npm.install(*(f"{name}@{version}" for name, version in pins.items())) / "node_modules"


def copy_example(example, parent):
    """With its npm packages, as after `npm install`."""
    folder = parent / example
    shutil.copytree(EXAMPLES / example, folder, ignore=shutil.ignore_patterns("node_modules", "evidence"))
    if (folder / "package.json").exists():
        (folder / "node_modules").symlink_to(node_modules(example))
    return folder


def python_packages(*pins):
    """A folder for PYTHONPATH, filled once per machine and Python."""

    def fill(folder):
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", folder, *pins]
        subprocess.run(command, check=True, timeout=INSTALL_TIMEOUT_S)

    return cached_folder("pip/" + "-".join([sys.implementation.cache_tag, *pins]), fill)


def server(*command, env=None, **settings):
    """The config of one of the small servers, which all offer the tool `pay`."""
    return {
        "kind": "mcp",
        "command": list(command),
        "provider": "native",
        "env": {"URL": "{provider_url}", "KEY": "{provider_key}", **(env or {})},
        "charge": {"tool": "pay", "arguments": {"key": "{key}", "amount": "{amount}", "currency": "{currency}"}},
        "outcomes": [{"json": {"status": word}, "outcome": word} for word in ("succeeded", "unknown")],
        **settings,
    }


def bare(*quirks, **settings):
    return server("python", "bare.py", *quirks, **settings)


def only(*scenarios):
    return [word for scenario in scenarios for word in ("--only", scenario)]


def run_servers(folder, targets, *scenarios, env=None):
    shutil.copytree(SERVERS, folder, dirs_exist_ok=True)
    (folder / "paylab.yaml").write_text(json.dumps({"targets": targets}))
    return run(folder, "-c", "paylab.yaml", *only(*scenarios), env=env)


def causes(finding):
    return {(violation["invariant"], violation["cause"]) for violation in finding["violations"]}
