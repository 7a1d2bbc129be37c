import subprocess
import sys

import pytest

from paylab.errors import InputError
from paylab.stages import open_files
from support.background import PAYLAB


def limited(soft, hard, *argv, **options):
    script = f'ulimit -Sn {soft} && ulimit -Hn {hard} && exec "$@"'
    return subprocess.run(["sh", "-c", script, "sh", *argv], capture_output=True, text=True, timeout=120, **options)


def test_the_command_raises_its_soft_limit_as_far_as_the_hard_one():
    script = "import os, paylab.cli\ntry: paylab.cli.main()\nfinally: print(os.sysconf('SC_OPEN_MAX'))"
    assert limited(256, 1000, sys.executable, "-c", script, "--version").stdout.split()[-1] == "1000"


def test_the_default_gives_way_to_the_limit_and_what_was_asked_for_does_not(monkeypatch):
    monkeypatch.setattr(open_files, "limit", lambda: 256)
    assert [open_files.fit_jobs(*each) for each in ((None, 24), (None, 4), (2, 24), (5, 2))] == [5, 4, 2, 5]
    monkeypatch.setattr(open_files, "limit", lambda: 64)
    with pytest.raises(InputError, match="A case needs about"):
        open_files.fit_jobs(None, 24)


def test_jobs_that_cannot_fit_are_refused_with_the_number_that_can(tmp_path):
    done = limited(256, 256, *PAYLAB, "run", "--jobs", "24", cwd=tmp_path)
    assert done.returncode == 2
    assert "`--jobs 24` needs about 1004 open files, and this process may have 256" in done.stderr
    assert "Use `--jobs 5`, or raise the limit with `ulimit -n 1004`" in done.stderr
