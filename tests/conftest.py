import os
import shutil
import signal
import socket
from contextlib import closing
from pathlib import Path

import pytest
import time_machine
from hypothesis import settings as hypothesis_settings

from slotcast.context import open_context
from slotcast.providers.networks import NETWORKS
from slotcast.store.database import Database
from slotcast.support.settings import SERVICES, Settings
from tests import postgres as server
from tests.support import App, moment, require

pytest_plugins = ["tests.speed"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def closed_port():
    """Bound, so that nothing else can take it, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path, closed_port):
    """No test sees the developer's own keys, data or .env, and none can reach a real service."""
    for name in list(os.environ):
        if name.lower() in Settings.model_fields:
            monkeypatch.delenv(name)
    for service in (*SERVICES, *NETWORKS):
        monkeypatch.setenv(f"{service.upper()}_API_URL", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each new process compiles Slotcast again
    monkeypatch.setattr("slotcast.notify.planned_weeks.GAP_SECONDS", 0)  # a real sleep, which no clock jump ends
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def signals():
    """A command that runs in this process takes these over, after which Ctrl-C would not stop the tests."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture(scope="session")
def postgres():
    require(server.binaries(), "PostgreSQL's initdb")
    # Its databases live for seconds, and visiting hundreds of them would keep the vacuum busy.
    with server.Postgres(autovacuum="off", wal_level="minimal", max_wal_senders=0, full_page_writes="off") as running:
        yield running


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    """Migrated once, like `empty_database`."""
    with closing(Database(url := postgres.new_database(), Path())) as db:
        db.migrate()
    return url


@pytest.fixture
def on_postgres(request, monkeypatch, environment, postgres, migrated_postgres):
    """List it before `ctx` and the fixtures that use it. A test without `ctx` gets an empty database."""
    like = migrated_postgres if "ctx" in request.fixturenames else "template1"
    monkeypatch.setenv("DATABASE_URL", postgres.new_database(like))


@pytest.fixture(scope="session")
def chromium():
    """The headless shell is the same engine, and does not build a window for each test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)  # as long as Playwright waits to act
    names = "chromium-headless-shell", "chromium", "chromium-browser"
    require(path := next(filter(None, map(shutil.which, names)), None), "Chromium")
    return path


@pytest.fixture(autouse=True)
def script_errors(request, monkeypatch):
    """An error in a page's script fails any test that uses a browser, however it opens its pages."""
    errors = []
    if "chromium" in request.fixturenames:
        from playwright.sync_api import Browser

        def watching(opening):
            def opened(*arguments, **options):
                made = opening(*arguments, **options)
                getattr(made, "context", made).on("weberror", lambda raised: errors.append(raised.error.stack))
                return made

            return opened

        for name in ("new_context", "new_page"):
            monkeypatch.setattr(Browser, name, watching(getattr(Browser, name)))
    yield errors
    assert not errors


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, environment):
    """Runs the test once on each database. Without it, `ctx` is on SQLite."""
    if request.param == "postgresql":
        request.getfixturevalue("on_postgres")
    return request.param


@pytest.fixture
def sandbox(monkeypatch, environment):
    """The stand-in providers, with the environment pointing at them."""
    from slotcast.sandbox import Sandbox

    with Sandbox() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Migrated once: copying the file is many times quicker."""
    with closing(Database(None, home := tmp_path_factory.mktemp("empty"))) as db:
        db.migrate()
    return home / "slotcast.db"


@pytest.fixture
def ctx(request, environment, empty_database):
    for name in ("each_database", "sandbox"):
        if name in request.fixturenames:
            request.getfixturevalue(name)
    home = Path(os.environ["SLOTCAST_HOME"])
    if not (os.environ.get("DATABASE_URL") or home.exists()):
        home.mkdir(mode=0o700)
        shutil.copy(empty_database, home)
    context = open_context()
    yield context
    context.db.close()


@pytest.fixture
def app(sandbox, ctx, lent_connections):
    """The clock starts at 10:40 UTC, inside the lead of an 11:00 slot, and ticks."""
    with time_machine.travel(moment("10:40")) as traveller:
        yield App(ctx, sandbox, traveller)
