"""Sorting the tests into quick and slow, and sparing them work that a real process does only once."""

import gc
from copy import copy
from functools import partial
from unittest.mock import patch

import pytest
from sqlalchemy import create_engine

from slotcast import context
from slotcast.store import database
from tests.networks.support import REAL

SLOW_FOLDERS = {"browser", "reliability", "soak"}
SLOW_FIXTURES = {"chromium", "pds", "postgres", "s3_server"}
# A story told through `app` runs the whole program for simulated hours. These files' stories are the quick ones.
QUICK_STORIES = (
    "cli/",
    "guides/",
    "flow/test_main_job",
    "flow/test_publishing",
    "direct/test_posting.py::test_a_slideshow",
    "direct/test_posting.py::test_a_thread",
    "web/test_pages",
)


def is_slow(test):
    params = test.callspec.params if hasattr(test, "callspec") else {}
    on_server = params.get("each_database") == "postgresql" or params.get("stage") == REAL
    story = "app" in test.fixturenames and not test.nodeid.removeprefix("tests/").startswith(QUICK_STORIES)
    return on_server or story or test.path.parent.name in SLOW_FOLDERS or SLOW_FIXTURES & {*test.fixturenames}


def pytest_itemcollected(item):
    if is_slow(item):
        item.add_marker(pytest.mark.slow)


def pytest_configure():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """What was imported stays for good, so the collector need not walk it again and again."""
    gc.freeze()


class CompiledSql(dict):
    """SQLAlchemy's cache, keyed by the kind of database where it would be by one engine's dialect."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


@pytest.fixture(scope="session", autouse=True)
def compiled_sql():
    """Every command of every test opens an engine, which would compile each query anew."""
    sharing = partial(create_engine, execution_options={"compiled_cache": CompiledSql()})
    with patch.object(database, "create_engine", sharing):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """That guards against a power cut alone, which no test makes. The processes that tests start still wait."""
    prepare = database._prepare_sqlite

    def hurried(connection, record):
        prepare(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    with patch.object(database, "_prepare_sqlite", hurried):
        yield


@pytest.fixture
def lent_connections(ctx, monkeypatch):
    """Commands borrow the test's connections to PostgreSQL, since a new one costs more than most commands."""
    lent = copy(ctx.db)
    lent.close = lambda: None

    def opened(url, home):
        return lent if url and url == ctx.settings.database_url else database.Database(url, home)

    monkeypatch.setattr(context, "Database", opened)
