import shutil

import pytest

from support.released import FORMAT_1, unpack


@pytest.fixture(scope="session")
def packs(tmp_path_factory):
    """Not to be changed."""
    return unpack("packs.tar.xz", tmp_path_factory.mktemp("packs"))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FORMAT_1 / "project", tmp_path / "project")
