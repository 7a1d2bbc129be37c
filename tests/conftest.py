import pytest
from hypothesis import HealthCheck, settings

from support import containers

settings.register_profile("paylab", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("paylab")


def pytest_itemcollected(item):
    """One worker takes every container test, so that they do not starve each other.

    The other tests go to workers by file, so that a module's fixtures are made once.
    """
    if not item.get_closest_marker("xdist_group"):
        group = "containers" if item.get_closest_marker("containers") else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_modifyitems(items):
    """The longest group starts first, or the run would end with one core idle."""
    items.sort(key=lambda item: item.get_closest_marker("containers") is None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("containers") and (reason := containers.missing_engine()):
        containers.skip_outside_ci(f"{reason}; `make engine` sets one up on Debian")


@pytest.fixture
def compose_lab(tmp_path):
    """A Compose project of this test's own, whose harness works in an empty folder. Mark the test `containers`."""
    with containers.ComposeLab(tmp_path) as lab:
        yield lab
