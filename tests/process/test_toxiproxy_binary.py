from concurrent.futures import ThreadPoolExecutor

import pytest

from paylab.errors import LabError
from paylab.stages.toxiproxy_binary import find_toxiproxy


@pytest.fixture
def install(folder, monkeypatch):
    """Puts a script on a PATH that is otherwise empty."""
    monkeypatch.delenv("PAYLAB_TOXIPROXY", raising=False)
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
