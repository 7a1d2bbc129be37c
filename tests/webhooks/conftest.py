import pytest

from support.postgres import local_server


@pytest.fixture(scope="session")
def postgres():
    with local_server() as server:
        yield server
