"""The migration that moves automations' settings apart finds the same services as saving does."""

import os

from sqlalchemy import text

from slotcast.schemas.automation import parse_automation
from slotcast.store import migrations
from slotcast.store.automations import WITH_SPECS, services_of
from slotcast.store.database import Database
from tests.support import automation

INSERT = """INSERT INTO automations (owner_id, id, spec, version, paused_by_command, updated_at, name, kind, source,
    timetable, lead_minutes) VALUES ('default', :id, :spec, 1, false, 0, '', 'text', 'topic', '', 0)"""
SHOW = {"kind": "slideshow", "images": {"collection": "rooms"}}
CASES = [
    ({}, (None, False, False)),
    ({"content": {"queue": {}}}, (None, False, False)),
    ({"content": {"topic": "sleep"}}, ("", False, False)),
    ({"content": {"topic": "sleep", "model": "a/b"}, "translate": {"target": "DE"}}, ("a/b", True, False)),
    ({"accounts": ["x:@acme"], "overrides": {"x:@acme": {"translate": {"target": "DE"}}}}, (None, True, False)),
    (SHOW | {"images": {"collection": "rooms", "match": True}}, ("", False, False)),
    (SHOW | {"video": {"renderer": "rendi"}}, (None, False, True)),
]


def test_the_settings_are_kept_and_their_services_found(each_database, tmp_path):
    given = {f"a{at}": parse_automation(automation(**keys)) for at, (keys, _) in enumerate(CASES)}
    specs = {id_: each.model_dump_json() for id_, each in given.items()} | {"damaged": "[not json"}
    with Database(os.environ.get("DATABASE_URL"), tmp_path).engine.begin() as conn:
        migrations.upgrade(conn, "0017")
        conn.execute(text(INSERT), [{"id": id_, "spec": spec} for id_, spec in specs.items()])
        migrations.upgrade(conn)
        rows = sorted(conn.execute(WITH_SPECS), key=lambda row: row.id)
    assert {row.id: row.spec for row in rows} == specs
    expected = [services for _, services in CASES]
    assert [(row.model, row.uses_deepl, row.uses_rendi) for row in rows[:-1]] == expected
    assert list(map(services_of, given.values())) == expected
