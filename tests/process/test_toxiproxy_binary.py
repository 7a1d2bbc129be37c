import hashlib
import platform
from concurrent.futures import ThreadPoolExecutor

import pytest

from paylab.errors import LabError
from paylab.stages.toxiproxy_binary import find_toxiproxy
from support.release_mirror import mirror

SERVER = b"#!/bin/sh\n" + b"# the server\n" * 5000
ASSET = "toxiproxy-server-darwin-amd64"
CHECKSUMS = f"{'0' * 64}  {ASSET}.sbom\n{hashlib.sha256(SERVER).hexdigest()}  {ASSET}\n".encode()


@pytest.fixture
def install(folder, monkeypatch):
    """Puts a script on a PATH that is otherwise empty."""
    monkeypatch.delenv("PAYLAB_TOXIPROXY", raising=False)
    monkeypatch.delenv("PAYLAB_DOWNLOAD_TOXIPROXY", raising=False)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))

    def install(name, script=""):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return install


def test_the_variable_comes_before_path_and_a_bad_one_is_an_error(install, monkeypatch):
    assert install("toxiproxy-server") == find_toxiproxy()
    monkeypatch.setenv("PAYLAB_TOXIPROXY", str(named := install("mine")))
    assert find_toxiproxy() == named
    named.unlink()
    with pytest.raises(LabError, match="PAYLAB_TOXIPROXY"):
        find_toxiproxy()


def test_the_pinned_version_is_built_once_for_runs_at_the_same_time(install, folder, capsys):
    install("go", f'echo "$CGO_ENABLED $*" >> "{folder}/calls"; echo built > "$GOBIN/server"')
    with ThreadPoolExecutor() as pool:
        (binary,) = set(pool.map(lambda _: find_toxiproxy(), range(4)))
    assert binary.read_text() == "built\n"
    assert binary.parent == folder / "cache/paylab"
    assert (folder / "calls").read_text() == "0 install github.com/Shopify/toxiproxy/v2/cmd/server@v2.11.0\n"
    assert capsys.readouterr().err.count("Building Toxiproxy") == 1


def test_with_no_go_or_a_failed_build_the_error_says_how_to_get_it(install):
    with pytest.raises(LabError, match="no Go") as missing:
        find_toxiproxy()
    install("go", "echo no network >&2; exit 1")
    with pytest.raises(LabError, match="no network") as failed:
        find_toxiproxy()
    assert "releases" in missing.value.next_step
    assert "releases" in failed.value.next_step


@pytest.fixture
def release(install, folder, monkeypatch):
    """As an Intel Mac whose user allows the download sees it."""
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setenv("PAYLAB_DOWNLOAD_TOXIPROXY", "1")
    with mirror(monkeypatch, folder / "cache") as server:
        server.files = {"checksums.txt": CHECKSUMS, ASSET: SERVER}
        yield server


def test_nothing_is_downloaded_unless_the_user_allows_it(release, monkeypatch):
    monkeypatch.setenv("PAYLAB_DOWNLOAD_TOXIPROXY", "0")
    with pytest.raises(LabError) as missing:
        find_toxiproxy()
    assert "PAYLAB_DOWNLOAD_TOXIPROXY=1" in missing.value.next_step
    assert release.asked == []


def test_the_release_is_downloaded_once_for_runs_at_the_same_time(release, install, capsys):
    install("go", "exit 1")
    with ThreadPoolExecutor() as pool:
        (binary,) = set(pool.map(lambda _: find_toxiproxy(), range(4)))
    assert (binary.read_bytes(), binary.stat().st_mode & 0o777) == (SERVER, 0o755)
    assert release.asked == ["/v2.11.0/checksums.txt", f"/v2.11.0/{ASSET}"]
    assert capsys.readouterr().err.count("Downloading") == 1


@pytest.mark.parametrize(
    ("files", "cut_short", "words"),
    [
        ({"checksums.txt": CHECKSUMS, ASSET: SERVER + b"more"}, None, "does not match its published checksum"),
        ({"checksums.txt": CHECKSUMS, ASSET: SERVER}, ASSET, "cut short"),
        ({"checksums.txt": CHECKSUMS.replace(b"darwin", b"linux"), ASSET: SERVER}, None, f"lacks {ASSET}"),
        ({"checksums.txt": CHECKSUMS}, None, "answered 404"),
        ({ASSET: SERVER}, None, "checksums.txt could not be downloaded"),
    ],
    ids=["wrong checksum", "cut short", "missing platform", "missing file", "no checksums"],
)
def test_a_bad_download_leaves_nothing_and_the_next_run_tries_again(release, folder, files, cut_short, words):
    good, release.files, release.cut_short = release.files, files, cut_short
    with pytest.raises(LabError, match=words):
        find_toxiproxy()
    assert [path.name for path in (folder / "cache/paylab").iterdir()] == ["toxiproxy.lock"]
    release.files, release.cut_short = good, None
    assert find_toxiproxy().read_bytes() == SERVER
