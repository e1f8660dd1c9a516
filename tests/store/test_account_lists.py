"""Accounts that were stored one a line open as lists."""

import os

from sqlalchemy import select, text

from slotcast.store import migrations
from slotcast.store.database import Database
from slotcast.store.posts import naming
from slotcast.store.tables import automations
from slotcast.store.tables.one_offs import posts

AUTOMATION = """INSERT INTO automations (owner_id, id, spec, version, held, updated_at, name, kind, source, timetable,
    lead_minutes, run_accounts) VALUES ('default', :id, '{}', 1, true, 0, '', 'text', 'topic', '', 0, :names)"""
POST = """INSERT INTO posts (id, owner_id, accounts, spec, attached, folder, timezone, origin)
    VALUES ('p', 'default', :names, '{}', '{}', 'p', 'UTC', '[]')"""


def test_the_migration_keeps_every_account(each_database, tmp_path):
    names = ["x:@acme", 'linkedin:@Zoë "Z" \\ Ng']
    with Database(os.environ.get("DATABASE_URL"), tmp_path).engine.begin() as conn:
        migrations.upgrade(conn, "0001")
        conn.execute(text(AUTOMATION), [{"id": "own", "names": "\n".join(names)}, {"id": "shared", "names": ""}])
        conn.execute(text(POST), {"names": "\n".join(names)})
        migrations.upgrade(conn)
        stored = select(automations.c.run_accounts, automations.c.paused_by_command).order_by(automations.c.id)
        assert conn.execute(stored).all() == [(names, True), (None, True)]
        assert conn.scalar(select(posts.c.accounts)) == names
        assert conn.scalar(select(posts.c.id).where(naming(conn, "default", ["x:@acme"]))) == "p"
        assert conn.scalar(select(posts.c.id).where(naming(conn, "default", ["x:@acm"]))) is None
