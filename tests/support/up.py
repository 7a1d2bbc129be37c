"""A running `paylab up`, as a person sees and uses it."""

import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
from click.testing import CliRunner

from paylab.cli import cli
from support.background import DEADLINE_S, PAYLAB, living, until
from support.loopback import direct_request


class Up:
    def __init__(self, process, log):
        self.process, self._log = process, log
        self.rows = rows = dict(re.findall(r"^  (\S+) +(.*)", self.shows("Ctrl-C stops"), re.MULTILINE))
        self.url, self.direct, self.key = rows["url"].split()[0], rows["direct"].split()[0], rows["key"]
        self.socket = Path(shlex.split(rows["control"])[3])
        self.family = psutil.Process(process.pid).children(recursive=True)

    def shows(self, text):
        until(lambda: text in self._log.read_text() or self.process.poll() is not None)
        shown = self._log.read_text()
        assert text in shown
        return shown

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def tell(self, *words):
        return CliRunner().invoke(cli, ["up", "--tell", str(self.socket), *words])

    def charge(self, key, url=None):
        headers = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": key}
        body = {"amount": 1000, "currency": "usd"}
        return direct_request("POST", f"{url or self.url}/charges", json=body, headers=headers, timeout=DEADLINE_S)

    def assert_gone(self, code=0):
        assert self.process.wait(DEADLINE_S) == code
        until(lambda: not living(self.family))
        assert not self.socket.parent.exists()
        assert "Traceback" not in self._log.read_text()


@contextmanager
def running(folder, argv=(*PAYLAB, "up"), stdin=subprocess.DEVNULL, cwd=None):
    log = folder / "up.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(argv, stdin=stdin, stdout=output, stderr=output, cwd=cwd, process_group=0) as process,
    ):
        try:
            yield Up(process, log)
        finally:
            process.terminate()
