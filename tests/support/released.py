"""What paylab 0.1.0 wrote and read. See tests/released/README.md."""

import tarfile
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "released" / "format-1"


def unpack(archive_name, folder):
    with tarfile.open(FORMAT_1 / archive_name) as archive:
        archive.extractall(folder, filter="data")
    return folder


def differences(released, now, where=""):
    """What `now` lacks or has changed. A mapping may have gained keys, and a list may not have gained items."""
    if isinstance(released, dict) and isinstance(now, dict):
        found = [f"{where}/{key} is gone" for key in released if key not in now]
        pairs = [(key, value, now[key]) for key, value in released.items() if key in now]
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        found, pairs = [], [(index, value, now[index]) for index, value in enumerate(released)]
    else:
        is_same = type(released) is type(now) and released == now
        return [] if is_same else [f"{where} was {released!r:.200}, and is {now!r:.200}"]
    return found + [each for key, old, new in pairs for each in differences(old, new, f"{where}/{key}")]
