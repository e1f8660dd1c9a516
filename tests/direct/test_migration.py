"""LinkedIn posts that the first release had under way. test_first_release.py has a held and an asked one."""

import json
import os
from contextlib import closing
from zipfile import ZipFile

import pytest
import time_machine
from sqlalchemy import MetaData, delete, insert

from slotcast.context import open_context
from slotcast.store import migrations
from slotcast.store.database import Database
from slotcast.store.tables import millis
from tests.production.test_first_release import ADA, POSTS, STORED, remind, statuses, work_at
from tests.production.test_upgrades import stored
from tests.support import App, moment

URN, NOON = "urn:li:share:1", millis(moment("12:00"))
HELD = "(SELECT publication_id FROM sends WHERE state = 'held')"
LEAVING = [
    f"UPDATE runs SET check_at = {NOON} WHERE id = '{POSTS['held']}'",
    f"UPDATE publications SET status = 'sending' WHERE id = {HELD}",
    f"UPDATE sends SET state = 'leaving', looked_at = {NOON} WHERE state = 'held'",
]
COMMENTING = [
    f"UPDATE publications SET status = 'published', post_id = '{URN}', published_at = {NOON} WHERE id = {HELD}",
    "UPDATE jobs SET id = 'c', type = 'first-comment', dedupe_key = 'c' WHERE type = 'publish-direct' AND "
    "finished_at IS NULL",
    "UPDATE direct_posts SET job_id = 'c', first_comment = 'First!', comment_state = '{}' WHERE asked_at IS NULL",
    f"UPDATE sends SET state = 'closed', wanted = FALSE, post_id = '{URN}', looked_at = {NOON} WHERE state = 'held'",
]


@pytest.fixture
def upgrade(each_database, sandbox, monkeypatch, tmp_path):
    def upgraded(statements):
        with ZipFile(STORED / "home.zip") as home:
            monkeypatch.setenv("SLOTCAST_KEYRING", home.read("keyring").decode())
        with closing(Database(os.environ.get("DATABASE_URL"), tmp_path / "home")) as db, db.transaction() as conn:
            migrations.upgrade(conn, "0001")
            (first := MetaData()).reflect(conn, only=lambda name, _: name != "alembic_version")
            with ZipFile(STORED / "backup.zip") as backup:
                for name, table in first.tables.items():
                    conn.execute(delete(table))
                    for row in map(json.loads, backup.read(f"tables/{name}.jsonl").splitlines()):
                        conn.execute(insert(table).values({each: stored(each, row[each.name]) for each in table.c}))
                    if conn.dialect.name == "postgresql" and table.autoincrement_column is not None:
                        conn.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), 10000)")
            for statement in ("UPDATE automations SET next_due_at = NULL", *statements):
                conn.exec_driver_sql(statement)
        remind(sandbox)
        apps.append(App(open_context(), sandbox, traveller))
        work_at(apps[0], "12:10")
        return apps[0]

    apps = []
    with time_machine.travel(moment("12:00")) as traveller:
        yield upgraded
    apps[0].ctx.db.close()


def test_a_post_that_was_leaving_is_asked_about_and_can_be_sent_with_its_upload(upgrade):
    app = upgrade(LEAVING)
    state = app.json("linkedin", "list")
    assert [each["text"] for each in state["questions"]] == ["Did this go out?", "Café at noon ☕"]
    assert [each["name"] for each in state["members"]] == [ADA] and not app.sandbox.calls("linkedin.create")
    app("linkedin", "answer", POSTS["held"], ADA, "again")
    work_at(app, "12:11")
    assert [post.images for post in app.sandbox.linkedin.posts] == [[b"the held post's photo"]]


@pytest.mark.parametrize("state, requests", [("waiting", 1), ("sending", 0)])
def test_a_first_comment_is_sent_unless_it_may_have_been(upgrade, state, requests):
    app = upgrade([each.replace("{}", state) for each in COMMENTING])
    assert len(app.sandbox.calls("linkedin.comment")) == requests and not app.sandbox.calls("linkedin.create")
    assert statuses(app, "held") == ["published"] and URN in app("runs", "show", POSTS["held"])
    assert ["First!" in each["text"] for each in app.json("alerts")].count(True) == 1  # the stand-in has no such post
