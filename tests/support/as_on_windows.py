"""`python as_on_windows.py 'list' 'verify DIR'` runs paylab commands in a Python that lacks what Windows lacks.

After each it prints `exit CODE`. Only paylab's own modules and `zipfile` see the difference, since libraries have
Windows code that cannot load here. Every text file gets the line endings and the encoding of Windows.
"""

import builtins
import errno
import fcntl
import io
import os
import select
import shlex
import signal
import socket
import sys
import types
import zipfile

MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
SIGNALS = {"SIGABRT", "SIGFPE", "SIGILL", "SIGINT", "SIGSEGV", "SIGTERM", "SIG_DFL", "SIG_IGN"}
MISSING_IN_OS = """
    O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK WNOHANG chown fchmod fchown fork getegid geteuid getgid getgroups
    getloadavg getpgid getpgrp getuid killpg mkfifo nice pidfd_open pread sched_getaffinity setsid setxattr statvfs
    sysconf tcgetpgrp uname wait waitid
"""
real_import, real_open = builtins.__import__, io.open


def changed(module, missing=(), **names):
    class Changed(types.ModuleType):
        def __getattr__(self, name):
            if name in missing:
                raise AttributeError(f"Windows has no {module.__name__}.{name}")
            return names[name] if name in names else getattr(module, name)

    return Changed(module.__name__)


def open_descriptor(path, *arguments):
    if os.path.isdir(path):
        raise PermissionError(errno.EACCES, "Permission denied", path)
    return os.open(path, *arguments)


def locking(descriptor, mode, _bytes):
    try:
        fcntl.flock(descriptor, mode)
    except BlockingIOError:
        raise PermissionError(errno.EACCES, "Permission denied") from None


MODULES = {
    "msvcrt": types.SimpleNamespace(locking=locking, LK_NBLCK=fcntl.LOCK_EX | fcntl.LOCK_NB, LK_UNLCK=fcntl.LOCK_UN),
    "os": changed(os, MISSING_IN_OS.split(), open=open_descriptor, linesep="\r\n", name="nt"),
    "select": changed(select, {"epoll", "poll", *(name for name in dir(select) if "POLL" in name)}),
    "signal": changed(signal, {name for name in dir(signal) if name.startswith("SIG")} - SIGNALS),
    "socket": changed(socket, {"AF_UNIX", "recv_fds", "send_fds"}),
    "sys": changed(sys, platform="win32"),
}


def import_module(name, globals=None, locals=None, fromlist=(), level=0):
    if (globals or {}).get("__name__", "").partition(".")[0] == "paylab":
        if name in MISSING_MODULES:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if name in MODULES:
            return MODULES[name]
    return real_import(name, globals, locals, fromlist, level)


def open_file(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *rest, **options):
    if "b" not in mode:
        encoding = "cp1252" if encoding in (None, "locale") else encoding
        newline = "\r\n" if newline is None and "r" not in mode else newline
    return real_open(file, mode, buffering, encoding, errors, newline, *rest, **options)


if __name__ == "__main__":
    builtins.__import__ = import_module
    builtins.open = io.open = open_file
    zipfile.sys = MODULES["sys"]
    sys.stdout.reconfigure(encoding="cp1252", newline="\r\n")

    from paylab.cli import main

    for line in sys.argv[1:]:
        sys.argv[1:] = shlex.split(line)
        try:
            main()
        except SystemExit as ended:
            print(f"exit {ended.code}", flush=True)
