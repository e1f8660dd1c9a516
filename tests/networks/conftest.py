import pytest
import time_machine

from slotcast.providers.networks import NETWORKS
from slotcast.support import clock
from tests.networks import real_bluesky
from tests.networks.support import REAL, Site, Stage
from tests.support import require


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="session")
def pds(tmp_path_factory):
    require(real_bluesky.installed(), "Bluesky's own server (tests/networks/pds/install)")
    with real_bluesky.RealBluesky(tmp_path_factory.mktemp("pds")) as running:
        yield running


@pytest.fixture(params=[*NETWORKS, REAL])
def stage(request, sandbox, site):
    """Every network's stand-in, and Bluesky's own server. `on` narrows that."""
    if request.param == REAL:
        stand_in = request.getfixturevalue("pds")
        server = stand_in.relay
        server.faults.clear("*")
    else:
        stand_in, server = sandbox.networks[request.param], sandbox._server
    with time_machine.travel(clock.now()) as traveller:
        yield Stage(stand_in, server, site, traveller)
