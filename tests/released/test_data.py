"""The released data is as it was made, and tells nothing of the machine that made it."""

import hashlib
import io
import re
import tarfile
import zipfile

from support.released import FORMAT_1

ARCHIVE_DIGESTS = {
    "packs.tar.xz": "c90dcc1dc965b10b8e3544ce03e1fc0fef1d851462ea2201d4e5b16d2fe026a8",
    "provider.tar.xz": "0816a21143d63b186869c77a5231191cd7b8238e914d353b3c7fe8c3dcb01956",
    "public.zip": "f4e6dc1cb5687f70d58d3d6fd0db3b721a64582a3eedb94b41bdb9ff2dea990a",
}
PROJECT_DIGEST = "caab72e25a7fe11448ff78db79296b056a606ba46107833aef6b26eb4083c710"

LOCAL_PATH = re.compile(rb"/(?:tmp|work|root|home|Users|var|opt)/[\w./-]*|site-packages")
URL_HOST = re.compile(rb"https?://([A-Za-z0-9][A-Za-z0-9.-]*)")
PUBLIC_HOSTS = {b"127.0.0.1", b"github.com", b"json-schema.org", b"www.w3.org"}
# paylab's source, which each pack copies, names these paths inside its containers.
PATHS_IN_SOURCE = (b"/tmp/paylab-setup.dump", b"/opt/python", b"/var/run/docker.sock")


def released_files():
    paths = (path for path in FORMAT_1.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(FORMAT_1).as_posix(), path.read_bytes()) for path in paths))


def opened(name, data):
    """The file itself, or every file inside it if it is an archive."""
    if name.endswith(".tar.xz"):
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            members = [(each.name, archive.extractfile(each).read()) for each in archive if each.isfile()]
    elif name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [(each, archive.read(each)) for each in archive.namelist()]
    else:
        return [(name, data)]
    return [found for inner, content in members for found in opened(f"{name}/{inner}", content)]


def test_released_data_is_never_changed():
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in released_files().items()}
    project = "".join(f"{digests.pop(name)}  {name}\n" for name in list(digests) if name.startswith("project/"))
    assert digests == ARCHIVE_DIGESTS
    assert hashlib.sha256(project.encode()).hexdigest() == PROJECT_DIGEST


def test_it_holds_no_local_path_and_no_private_host():
    names = {data: name for file in released_files().items() for name, data in opened(*file)}
    assert any(name.endswith(".zip/trace.jsonl") for name in names.values())
    leaks = []
    for data, name in names.items():
        allowed = PATHS_IN_SOURCE if "/ran/source/" in name else ()
        leaks += [(name, path) for path in LOCAL_PATH.findall(data) if not path.startswith(allowed)]
        leaks += [(name, host) for host in set(URL_HOST.findall(data)) - PUBLIC_HOSTS]
    assert leaks == []
