"""Which network a case may be put on, from the engine's description of it."""

import pytest

from paylab.errors import InputError
from paylab.stages.compose.project import closed_network

OPEN = {"Name": "open", "Internal": False, "Options": {}}
WITH_HOST = {"Name": "with-host", "Internal": True, "Options": None}
CLOSED = {"Name": "closed", "Internal": True, "Options": {"com.docker.network.bridge.inhibit_ipv4": "true"}}


def test_the_network_on_which_the_host_has_no_address_is_chosen():
    assert closed_network([OPEN, WITH_HOST, CLOSED], is_rootless=False) == "closed"


def test_only_a_rootless_engine_may_have_an_address_on_it():
    assert closed_network([WITH_HOST], is_rootless=True) == "with-host"
    with pytest.raises(InputError, match="could reach the host's services"):
        closed_network([WITH_HOST], is_rootless=False)


@pytest.mark.parametrize("is_rootless", [False, True])
def test_a_network_that_is_not_internal_is_refused(is_rootless):
    with pytest.raises(InputError, match="could reach the outside"):
        closed_network([OPEN], is_rootless)
