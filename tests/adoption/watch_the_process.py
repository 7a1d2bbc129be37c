"""A pytest plugin that lists what has changed in the whole process, after each test."""

import gc
import importlib
import locale
import logging
import os
import pkgutil
import resource
import signal
import socket
import sys
from pathlib import Path
from types import ModuleType

import pytest
from reportlab import rl_config
from toxiproxy.api import APIConsumer

LIBRARIES = [
    *("anyio", "click", "docker", "httpx2", "jinja2", "mcp", "psutil", "psycopg", "pydantic", "requests", "toxiproxy"),
    *("reportlab.pdfgen.canvas", "yaml", "http.client", "json", "os", "socket", "sqlite3", "ssl", "subprocess", "time"),
]
WATCHED = {name.partition(".")[0] for name in LIBRARIES}


def library_members():
    modules = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] in WATCHED]
    members = {f"{module.__name__}.{name}": value for module in modules for name, value in vars(module).copy().items()}
    classes = {owner: value for owner, value in members.items() if issubclass(type(value), type)}
    return members | {f"{owner}.{name}": value for owner, each in classes.items() for name, value in vars(each).items()}


def library_code():
    """The functions, classes and modules that they hold. Their other members include caches, which may change."""
    return {
        name: value
        for name, value in library_members().items()
        if (callable(value) or type(value) is ModuleType) and "__pydantic" not in name
    }


def settings():
    loggers = [each for each in logging.root.manager.loggerDict.copy().values() if isinstance(each, logging.Logger)]
    os.umask(umask := os.umask(0o022))
    return {
        "environment": {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"},
        "signal handlers": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "loggers": {each.name: (each.level, [*each.handlers]) for each in loggers if each.level or each.handlers},
        "root logger": (logging.root.level, [*logging.root.handlers], logging.root.manager.disable),
        "garbage collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "interpreter": ([*sys.path], sys.getrecursionlimit(), sys.getswitchinterval(), socket.getdefaulttimeout()),
        "process": (os.getcwd(), umask, locale.setlocale(locale.LC_ALL), resource.getrlimit(resource.RLIMIT_NOFILE)),
        "reportlab": {name: value for name, value in vars(rl_config).items() if isinstance(value, int | str)},
        "toxiproxy": (APIConsumer.host, APIConsumer.port),
        "yaml": {name: repr(value) for name, value in library_members().items() if ".yaml_" in name},
    }


class Watch:
    def __init__(self):
        # Loaded first, since what a library does as it is imported is its own affair.
        for name in LIBRARIES:
            importlib.import_module(name)
        self.code, self.settings, self.changes = library_code(), settings(), {}

    def look(self, when):
        members = library_members()
        changed = [name for name, value in self.code.items() if members.get(name) is not value]
        changed += [name for name, value in settings().items() if value != self.settings[name]]
        self.changes = dict.fromkeys(changed, when) | self.changes


WATCH = pytest.StashKey[Watch]()


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session):
    session.config.stash[WATCH] = watch = Watch()
    for module in pkgutil.walk_packages(importlib.import_module("paylab").__path__, "paylab."):
        if "__main__" not in module.name:
            importlib.import_module(module.name)
    watch.look("the imports")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    result = yield
    item.config.stash[WATCH].look(item.name)
    return result


def pytest_unconfigure(config):
    changes = config.stash[WATCH].changes
    Path("changes.txt").write_text("".join(f"{name}, after {when}\n" for name, when in changes.items()))
