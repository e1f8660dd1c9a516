import pytest

from tests.web.support import client, served


@pytest.fixture
def url(ctx):
    with served(ctx) as address:
        yield address


@pytest.fixture
def api(url, ctx):
    with client(url, ctx) as signed_in:
        yield signed_in


@pytest.fixture
def stranger(url):
    with client(url) as anonymous:
        yield anonymous
