"""The Linux calls that Python 3.11 lacks."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

NAMESPACES = {"user": 0x10000000, "net": 0x40000000, "mnt": 0x00020000}

_PR_SET_CHILD_SUBREAPER = 36
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_CAPABILITY_VERSION, _CAPABILITY_BYTES = 0x20080522, 24

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *args: int | bytes | None) -> None:
    if getattr(_libc, name)(*(ctypes.c_ulong(arg) if isinstance(arg, int) else arg for arg in args)) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def adopt_orphans() -> None:
    """Keep descendants in this process's tree when their parents die. Other systems cannot."""
    if sys.platform == "linux":
        _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def unshare(namespace: str) -> None:
    _call("unshare", NAMESPACES[namespace])


def gain_namespace_rights() -> None:
    """An ordinary user may make namespaces only from within a user namespace, where they keep their own ids."""
    try:
        unshare("mnt")
    except PermissionError:
        uid, gid = os.geteuid(), os.getegid()
        unshare("user")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            Path("/proc/self", name).write_text(text)
        unshare("mnt")


def drop_namespace_rights() -> None:
    """Give up what an ordinary user gained in a user namespace, as starting a program would."""
    if os.geteuid():
        _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(_CAPABILITY_BYTES))


def join_namespaces(pid: int, names: Iterable[str] = NAMESPACES) -> None:
    """The user namespace comes first, since it gives the right to enter the others."""
    for name in names:
        with open(f"/proc/{pid}/ns/{name}", "rb") as namespace:
            if not os.path.samestat(os.fstat(namespace.fileno()), os.stat(f"/proc/self/ns/{name}")):
                _call("setns", namespace.fileno(), NAMESPACES[name])


def raise_loopback() -> None:
    with socket.socket() as sock:
        fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def mount_privately(source: str, over: str) -> None:
    # Without the first call, the mount would spread to the namespace that this one was copied from.
    _call("mount", None, b"/", None, _MS_REC | _MS_SLAVE, None)
    _call("mount", os.fsencode(source), os.fsencode(over), None, _MS_BIND, None)
