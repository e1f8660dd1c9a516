import os
from uuid import uuid4

import pytest

from slotcast.support import settings
from tests.production.s3 import S3Server, weed
from tests.support import require


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch, environment):
    """No test sees the developer's own AWS settings, or takes the machine for a cloud host."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name in settings.THROWAWAY]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    require(weed(), "SeaweedFS (weed)")
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3_server, monkeypatch, no_cloud):
    """A media store of the test's own, always with a loopback endpoint and static credentials."""
    for name, value in (s3_server.env | {"SLOTCAST_MEDIA_URL": f"s3://media/{uuid4().hex}"}).items():
        monkeypatch.setenv(name, value)
    return s3_server
