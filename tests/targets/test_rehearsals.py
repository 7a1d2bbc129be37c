"""The fork server rehearses each service once. Whatever that left behind would be in every case."""

import subprocess
import sys

REHEARSAL = """
import os, threading
from paylab_provider import cli as provider
from paylab_proxy import cli as proxy
before = os.listdir("/dev/fd")
for service in (provider, proxy):
    service.rehearse()
print(threading.active_count(), len(os.listdir("/dev/fd")) - len(before))
"""


def test_a_rehearsal_leaves_no_thread_descriptor_or_file(tmp_path):
    done = subprocess.run([sys.executable, "-c", REHEARSAL], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stdout == "1 0\n", done.stderr
    assert not list(tmp_path.iterdir())
