"""Runs another program, to ask for its version."""

import subprocess

TIMEOUT_S = 10


def run_program(*argv: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=TIMEOUT_S)
