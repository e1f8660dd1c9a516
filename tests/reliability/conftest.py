import pytest

from tests.reliability.processes import Processes
from tests.support import App


@pytest.fixture
def start(tmp_path, ctx):
    with Processes(tmp_path) as processes:
        yield processes


@pytest.fixture
def live(sandbox, ctx):
    """Like `app`, on the real clock."""
    return App(ctx, sandbox, None)
