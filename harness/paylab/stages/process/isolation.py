"""Whether this system lets a target be cut off from the network, and what to do where it does not."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from paylab.config.launch import Launch
from paylab.errors import InterceptRefused

_SETTINGS = Path("/proc/sys")
# Each with the value that refuses, and one that allows.
_REFUSING_SETTINGS = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}
# In a container those settings are the host's, and the container's own rules refuse first.
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")
_USE_COMPOSE = "`--runtime compose`, which needs Docker"
_TRIAL = f"from {__package__}.sandbox import cut_off; cut_off()"
_TRIAL_TIMEOUT_S = 60


class Refusal(NamedTuple):
    cause: str
    remedy: str


def is_attempted() -> bool:
    return sys.platform == "linux" and os.environ.get("PAYLAB_ISOLATION") != "off"


def is_allowed() -> bool:
    """Tries it in a process that then ends. A stage needs no trial, since its own sandbox answers."""
    if not is_attempted():
        return False
    trial = [sys.executable, "-P", "-c", _TRIAL]
    return not subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_TIMEOUT_S).returncode


def refusal() -> Refusal:
    """For a system that is known to give no sandbox."""
    if sys.platform != "linux":
        return Refusal("only Linux has network namespaces", f"To cut it off, use {_USE_COMPOSE}.")
    if not is_attempted():
        return Refusal("PAYLAB_ISOLATION is off", "To cut it off, unset PAYLAB_ISOLATION.")
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        remedy = "To cut it off, run paylab outside this container, or start the container with `--network none`."
        return Refusal("this container may make no namespaces", remedy)
    for name, (refusing, allowing) in _REFUSING_SETTINGS.items():
        with suppress(OSError):
            if _SETTINGS.joinpath(*name.split(".")).read_text().strip() == refusing:
                return Refusal(
                    f"this system refuses user namespaces, as {name} is {refusing}",
                    f"`sudo sysctl {name}={allowing}` allows them for every program, until the next boot. "
                    f"Or use {_USE_COMPOSE}.",
                )
    return Refusal("this system refuses to make namespaces", f"To cut it off, use {_USE_COMPOSE}.")


def intercept_refused(target: Launch, because: str) -> InterceptRefused:
    cause, remedy = refusal()
    key = "intercept" if target.intercept else "stubs" if target.stubs else "effects"
    instead = "give it `{provider_url}` in `env`, and remove" if target.intercept else "remove those hosts from"
    return InterceptRefused(
        f"`{key}` cannot take effect, so {target.name} would reach the real {', '.join(target.https_hosts)}: "
        f"{because}, and {cause}.",
        next_step=f"{remedy}\nOr {instead} `{key}`.",
    )


class OpenNetworkWarning:
    """Said once in a run. A thread that comes while it is being said waits, so no target starts before it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_said = False

    def say(self, target: Launch) -> None:
        with self._lock:
            if not self._is_said:
                self._is_said = True
                print(warning_text(bool(target.https_hosts)), file=sys.stderr, flush=True)


def warning_text(intercepts: bool) -> str:
    cause, remedy = refusal()
    risk = "Give it no live key."
    if intercepts:
        risk += " `intercept` and `stubs` hold only for the sockets of Python and Node themselves."
    return f"WARNING  Your target will reach the whole network: {cause}.\n  risk      {risk}\n  next      {remedy}"
