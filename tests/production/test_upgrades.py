"""What the first release stored opens in this one. backup_0001.zip was made by that release: never make it again."""

import json
import os
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import pytest
import time_machine
from sqlalchemy import JSON, BigInteger, MetaData, delete, func, insert, null, select

from slotcast.context import open_context
from slotcast.store import migrations
from slotcast.store.backup import restoring, rows
from slotcast.store.database import REVISION, Database
from slotcast.store.schema import every_table
from slotcast.store.tables import millis
from tests.support import App, moment

BACKUP = Path(__file__).with_name("backup_0001.zip")
KEYRING = "v1:NeYU-HRLXYkLmw4QOig9_BbMnk3kM4phK8dQpOP2MiU"  # it guards the sandbox's made-up keys
LATER_MIGRATION = f"""
from alembic import op

revision, down_revision = "9000", "{REVISION}"

def upgrade():
    op.execute("UPDATE owners SET monthly_cap = 7")
"""

pytestmark = pytest.mark.usefixtures("each_database")


@pytest.fixture(autouse=True)
def keyring(monkeypatch, environment):
    monkeypatch.setenv("SLOTCAST_KEYRING", KEYRING)


def saved_rows(name):
    with ZipFile(BACKUP) as archive:
        member = f"tables/{name}.jsonl"
        return list(map(json.loads, archive.read(member).splitlines())) if member in archive.namelist() else []


def assert_whole(app):
    with app.ctx.db.connect() as conn:
        for name, table in every_table().tables.items():
            assert conn.scalar(select(func.count()).select_from(table)) >= len(saved_rows(name)), name
    assert [each["id"] for each in app.json("automation", "list")] == ["ideas", "slides", "tips"]
    assert "Tip 11" in app("automation", "show", "slides")
    runs = app.runs()
    assert sorted(run["status"] for run in runs) == ["draft", "posted", "posted", "posted", "ready_for_review"]
    assert all(app("why", run["id"]) for run in runs)
    draft, noon = app.json("post", "list")
    assert (noon["text"], noon["scheduled_for"]) == ("Café at noon ☕", "2027-03-01T12:30:00.000Z")
    assert app.ctx.for_owner("bob").key("POSTFAST_API_KEY") == "postfast-key-of-bob"
    return draft


def test_a_backup_of_the_first_release_restores_and_carries_on(app):
    app.at("11:35")
    app.sandbox.fail("postfast.accounts", 503, times=None)  # so that the rows are seen before any adoption
    app("restore", BACKUP)
    assert app.ctx.media.get(assert_whole(app)["media"][0]).startswith(b"\xff\xd8")
    app.sandbox.clear()
    app("pause-all", "--owner", "bob")
    app("hold", "lift", "--yes")
    app.at("12:35")
    app.tick()
    assert [post.content for post in app.posts] == ["Tip 2: walk at noon"]


def test_a_backup_goes_through_the_migrations_that_came_after_it(app, monkeypatch, tmp_path):
    copy = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    (copy / "versions/9000_later.py").write_text(LATER_MIGRATION)
    monkeypatch.setattr(migrations, "__file__", str(copy / "__init__.py"))
    for module in (restoring, rows):
        monkeypatch.setattr(module, "REVISION", "9000")
    app.sandbox.fail("postfast.accounts", 503, times=None)
    app("restore", BACKUP)
    assert_whole(app)
    with app.ctx.db.connect() as conn:
        assert conn.exec_driver_sql("SELECT monthly_cap FROM owners").scalars().all() == [7, 7]


def stored(column, value):
    if isinstance(column.type, BigInteger) and isinstance(value, str):
        return millis(datetime.fromisoformat(value))
    return null() if isinstance(column.type, JSON) and value is None else value


def test_a_database_of_the_first_release_opens_whole(sandbox, tmp_path):
    with closing(Database(os.environ.get("DATABASE_URL"), tmp_path / "home")) as db, db.transaction() as conn:
        migrations.upgrade(conn, "0001")
        first = MetaData()
        first.reflect(conn)
        conn.execute(delete(first.tables["owners"]))
        for name, table in first.tables.items():
            for row in saved_rows(name):
                conn.execute(insert(table).values({column: stored(column, row[column.name]) for column in table.c}))
    ctx = open_context()
    with closing(ctx.db), time_machine.travel(moment("11:35")) as traveller:
        assert ctx.db.revision() == REVISION
        assert_whole(App(ctx, sandbox, traveller))
