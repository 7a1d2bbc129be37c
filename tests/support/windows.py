import re
import subprocess
import sys
from pathlib import Path

from support.background import DEADLINE_S


def as_on_windows(commands, cwd, env=None):
    """The exit code and the output of each paylab command line. as_on_windows.py says what is imitated."""
    script = Path(__file__).with_name("as_on_windows.py")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output = subprocess.run([sys.executable, "-P", script, *commands], cwd=cwd, env=env, timeout=DEADLINE_S, **pipes)
    ended = re.findall(r"(.*?)^exit (\d+)\n", output.stdout.decode(), re.DOTALL | re.MULTILINE)
    assert len(ended) == len(commands), output.stdout.decode()
    return {command: (int(code), text) for command, (text, code) in zip(commands, ended, strict=True)}
