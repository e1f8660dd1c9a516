"""Sorting the tests into quick and slow, and sparing them work that a real process does only once."""

import gc
from functools import partial
from unittest.mock import patch

import pytest
from sqlalchemy import create_engine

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
    "direct/test_posting",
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


def pytest_collection_finish():
    """What was imported stays for good, so the collector need not walk it again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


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
