"""Fetches Toxiproxy's server from its makers' release, and checks it against the checksums that they publish."""

import hashlib
import io
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import requests

from paylab.errors import LabError, writing_to

_CHECKSUMS = "checksums.txt"
# The release uses Go's names.
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "armv7", "armv6l": "armv6"}
_SILENCE_TIMEOUT_S = 30
_TIMEOUT_S = 600
# The server is about a tenth of this.
_MOST_BYTES = 100 * 2**20
_CHUNK_BYTES = 16384


def asset_name() -> str:
    processor = platform.machine().lower()
    return f"toxiproxy-server-{platform.system().lower()}-{_PROCESSORS.get(processor, processor)}"


def download(release_url: str, binary: Path, otherwise: str) -> None:
    """Nothing is at `binary` until it is whole and checked. `otherwise` says how else to get it."""
    name = asset_name()
    print(f"Downloading {name}, once, into {binary.parent}", file=sys.stderr, flush=True)
    lines = (line.split() for line in _fetch(release_url, _CHECKSUMS, otherwise).decode(errors="replace").splitlines())
    if not (published := next((words[0].lower() for words in lines if words[1:] == [name]), None)):
        raise LabError(
            f"Toxiproxy's release has nothing for this system: {_CHECKSUMS} lacks {name}.", next_step=otherwise
        )
    content = _fetch(release_url, name, otherwise)
    if (found := hashlib.sha256(content).hexdigest()) != published:
        raise LabError(
            f"The download of {name} does not match its published checksum, so it was not kept.\n"
            f"published {published}\nreceived  {found}",
            next_step=f"Try again. {otherwise}",
        )
    with writing_to(binary), tempfile.TemporaryDirectory(dir=binary.parent) as folder:
        with (whole := Path(folder, name)).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        whole.chmod(0o755)
        whole.replace(binary)


def _fetch(release_url: str, name: str, otherwise: str) -> bytes:
    deadline, content = time.monotonic() + _TIMEOUT_S, io.BytesIO()

    def failure(reason: str) -> LabError:
        # Without the address, since a mirror's may hold a password.
        return LabError(f"Toxiproxy's {name} could not be downloaded: {reason}.", next_step=f"Try again. {otherwise}")

    try:
        with requests.get(f"{release_url}/{name}", stream=True, timeout=_SILENCE_TIMEOUT_S) as answer:
            if answer.status_code != 200:
                raise failure(f"the server answered {answer.status_code}")
            for chunk in answer.iter_content(_CHUNK_BYTES):
                content.write(chunk)
                if content.tell() > _MOST_BYTES or time.monotonic() > deadline:
                    raise failure(f"it did not end within {_MOST_BYTES // 2**20} MiB and {_TIMEOUT_S} s")
    except requests.exceptions.ChunkedEncodingError as error:
        raise failure("it was cut short") from error
    except requests.RequestException as error:
        raise failure(f"the server could not be reached ({type(error).__name__})") from error
    return content.getvalue()
