import pytest

from slotcast.scheduler import passes
from slotcast.worker.loop import Worker
from tests.linkedin.support import connect


@pytest.fixture(autouse=True)
def keyring(environment, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")


@pytest.fixture
def linkedin(app, monkeypatch):
    """The stand-in, with Ada connected. Calls of the worker are short, so none stays up for a post minutes away."""

    def tick():
        passes.run_pass(app.ctx)
        return Worker(app.ctx).drain(50)

    monkeypatch.setattr(app, "tick", tick)
    connect(app.sandbox.linkedin.token())
    return app.sandbox.linkedin


@pytest.fixture
def no_postfast(sandbox, monkeypatch):
    monkeypatch.delenv("POSTFAST_API_KEY")
