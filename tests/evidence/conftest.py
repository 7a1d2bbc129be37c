import shutil

import pytest

from support.packs import command, saved_events, write_trace


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A whole pack, in a folder that already held somebody's notes. Not to be changed."""
    folder = write_trace(tmp_path_factory.mktemp("drawn"), saved_events())
    for name in ("logs/seeded/baseline/target.log", "ran/config.json", "README.md", "notes/monday.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"the text of {name}\n")
    result = command("report", folder)
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture
def pack(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "pack")
