import pytest

from tests.direct.support import Founder
from tests.web.support import served


@pytest.fixture(autouse=True)
def keyring(environment, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")


@pytest.fixture
def founder(app, platform):
    return Founder(app, platform)


@pytest.fixture
def public(app):
    """The dashboard, where networks can fetch from it."""
    with served(app.ctx) as address:
        app.ctx.settings.slotcast_public_url = address
        yield address
