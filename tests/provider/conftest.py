from contextlib import closing

import pytest

from support.provider import InProcess, Served


@pytest.fixture
def lab(tmp_path):
    with closing(InProcess(tmp_path / "ledger.sqlite")) as provider:
        yield provider


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with closing(InProcess(tmp_path_factory.mktemp("provider") / "ledger.sqlite")) as provider:
        yield provider


@pytest.fixture
def served(tmp_path):
    with closing(Served(tmp_path / "ledger.sqlite")) as provider:
        yield provider
