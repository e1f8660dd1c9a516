"""Backups, and restoring one that the world has moved on from."""

import json
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from sqlalchemy import delete, insert, inspect, select

from slotcast.accounts.client import postfast_for
from slotcast.actions import backups
from slotcast.analytics import pulls
from slotcast.context import open_context, open_media
from slotcast.providers.postfast_shapes import NewPost
from slotcast.sandbox import Status
from slotcast.store import tables
from slotcast.store.backup import restoring, writing
from slotcast.store.media import crops_folder
from slotcast.store.schema import every_table
from slotcast.store.tables import events
from tests.feeds import FeedServer, item
from tests.production.support import add_owner, add_photos, slotcast
from tests.support import automation, moment, script

MANIFEST = "slotcast-backup.json"


@pytest.fixture
def move(app, monkeypatch, tmp_path):
    """Leave the install for a new, empty one."""

    def to(**variables):
        for name, value in {"SLOTCAST_HOME": str(tmp_path / "new"), **variables}.items():
            monkeypatch.setenv(name, value)
        app.ctx = open_context()

    yield to
    app.ctx.db.close()


def everything(ctx):
    with ctx.db.connect() as conn:
        rows = {table.name: sorted(map(repr, conn.execute(select(table)))) for table in every_table().sorted_tables}
    rows["duties"] = [row for row in rows["duties"] if "'clock'" not in row]  # a restore marks the time
    media = open_media(ctx.settings)
    files = [key for owner in ("default", "bob") for key in media.files_in(owner)]
    cache = crops_folder("default"), crops_folder("bob")  # rebuilt from the photos, so a backup leaves it out
    return rows | {"media": {key: media.get(key) for key in files if not key.startswith(cache)}}


def said(app):
    return [(f"{post.scheduled_at:%d %H:%M}", post.content) for post in sorted(app.posts, key=lambda post: post.order)]


def writes(app):
    return len(app.sandbox.calls("postfast.create")) + len(app.sandbox.calls("postfast.delete"))


def test_moving_to_postgresql_and_s3_loses_nothing_and_repeats_nothing(app, move, postgres, request):
    add_owner(app.sandbox, "bob", 77)
    add_photos()
    app.apply(automation("11:00", "12:00", "13:00", "14:00", kind="slideshow", images={"collection": "rooms"}))
    app("automation", "apply", "automations.json", "--owner", "bob")
    app("pause-all", "--owner", "bob")
    app.tick()
    app("backup", "old.zip")
    before = everything(app.ctx)
    for time in ("11:31", "12:31"):
        app.at(time)
        app.tick()
    request.getfixturevalue("bucket")
    move(DATABASE_URL=postgres.new_database(), SLOTCAST_KEYRING=Path("home/keyring").read_text())
    app.tick()  # its processes may be up already
    app.sandbox.fail("postfast.accounts", 503, times=None)  # so that the rows are seen before any adoption
    assert "could not be asked" in app("restore", "old.zip")
    app.sandbox.clear()
    assert everything(app.ctx) | {"holds": []} == before and len(before["media"]) == 4
    assert app.ctx.for_owner("bob").key("POSTFAST_API_KEY") == "postfast-key-of-bob"
    slotcast("hold", "lift", input="y\n")
    for time in ("12:33", "13:31", "14:01"):
        app.at(time)
        app.tick()
    assert said(app) == [(f"01 {11 + number}:00", f"Caption {number}") for number in range(4)]
    assert [run["status"] for run in app.runs()] == ["posted"] * 4 and writes(app) == 4
    app("backup", "new.zip")
    moved = everything(app.ctx)
    move(DATABASE_URL="", SLOTCAST_MEDIA_URL="")
    app.sandbox.fail("postfast.accounts", 503, times=None)
    app("restore", "new.zip")
    assert everything(app.ctx) | {"holds": []} == moved


def test_on_hold_nothing_is_posted_or_deleted_until_a_person_confirms(app, move):
    later = automation("11:30", id="later", content={"scripts": [{"posts": ["Words of its own"]}]})
    app.apply(automation(), automation("11:02", id="review", posting_mode="review"), later)
    app.tick()
    app("backup", "old.zip")
    move()
    app("restore", "old.zip")
    app("runs", "approve", next(run["id"] for run in app.runs() if run["automation_id"] == "review"))
    assert "on hold" in app("automation", "pause", "tips")
    app.at("10:55")
    assert not app.tick() and "on hold" in app("scheduler") and len(app.runs()) == 2
    assert "hold: Slotcast is on hold" in app("doctor", "--smoke", fails=True)
    slotcast("hold", "lift", input="n\n", fails=True)
    app.sandbox.fail("postfast.list", 503)
    assert "Still on hold" in app("hold", "lift", "--yes", fails=True)
    assert not app.tick() and writes(app) == 1
    app("hold", "lift", "--yes")
    app.run_until("11:04")
    assert app.times == [moment("11:02"), moment("11:30")]


def test_what_was_under_way_or_decided_since_is_adopted(app, move):
    def named(name, time="11:00", **changes):
        scripts = [{"posts": [f"{name} {number}"]} for number in range(9)]
        return automation(time, id=name, content={"scripts": scripts}) | changes

    app.apply(named("review", "10:45", posting_mode="review"), named("skipped", "11:05"), named("edited", "11:06"))
    app.tick()
    app.apply(named("unknown"))
    app.sandbox.fail("postfast.create", Status(502, after=True))
    app.tick()
    app.apply(named("queued", "11:01"), named("twin", "11:01"), named("model", "11:20", content={"topic": "sleep"}))
    app("scheduler")
    app("backup", "old.zip")
    ids = {run["automation_id"]: run["id"] for run in app.runs()}
    app.at("10:52")
    app("runs", "approve", ids["review"])
    app("runs", "skip", ids["skipped"])
    app.apply(named("edited", "11:06", content={"scripts": [{"posts": ["Quite other words"]}]}))
    app.run_until("10:58")
    account = app.sandbox.postfast.account("threads").id
    postfast_for(app.ctx).create(NewPost(account, "twin 1", moment("18:00")))
    before, count = said(app), writes(app)
    move()
    app("restore", "old.zip")
    (review,) = app.json("hold", "show")
    adopted = sorted(each["automation_id"] for each in review["adopted"])
    assert adopted == ["edited", "model", "queued", "review", "twin", "unknown"]
    assert [each["automation_id"] for each in review["deleted"]] == ["skipped"]
    assert [each["text"] for each in review["unmatched"]] == ["twin 1"] and len(review["live"]) == 7
    app("hold", "lift", "--yes")
    assert "already posted" in app("runs", "approve", ids["review"])
    app.run_until("11:24")
    assert (said(app), writes(app)) == (before, count) and not [m for m in app.messages if "needs a look" in m]
    app.at("10:40", day=1)
    app.tick()
    assert {("02 11:01", "queued 1"), ("02 11:01", "twin 2"), ("02 11:00", "unknown 1")} <= set(said(app))


def test_a_run_cut_off_between_two_accounts_serves_only_the_other(app, move):
    scripts = [script(number) | {"caption": "Always the same"} for number in range(5)]
    app.apply(automation(kind="slideshow", accounts=["tiktok:@acme", "instagram:@acme"], content={"scripts": scripts}))
    app("backup", "old.zip")
    app.sandbox.fail("postfast.create", 400)
    app.tick()
    assert len(app.posts) == 1
    move()
    app("restore", "old.zip")
    app("hold", "lift", "--yes")
    app.tick()
    assert sorted(post.platform for post in app.posts) == ["instagram", "tiktok"] and app.run()["status"] == "posted"


def test_a_backup_is_one_snapshot_while_others_write(each_database, ctx, monkeypatch):
    dump = writing._dump

    def dump_then_write(conn, table, archive):
        count = dump(conn, table, archive)
        with ctx.db.connect() as other:
            other.execute(insert(tables.owners).values(id=f"after-{table.name}"))
        return count

    monkeypatch.setattr(writing, "_dump", dump_then_write)
    assert writing.write_backup(ctx.db, ctx.media, Path("old.zip")).tables["owners"] == 1
    assert Path("old.zip").stat().st_mode & 0o077 == 0
    assert "exists already" in slotcast("backup", "old.zip", fails=True)


def rewritten(**changes):
    with ZipFile("old.zip") as old, ZipFile("bad.zip", "w", ZIP_DEFLATED) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if data is not None:
                new.writestr(name, data)
    return Path("bad.zip").read_bytes()


def test_a_large_table_has_its_indexes_again_and_keys_may_come_in_any_order(each_database, ctx, monkeypatch):
    def indexes():
        found = inspect(ctx.db.engine).get_indexes("events")
        return [(index["name"], index["column_names"]) for index in found]

    monkeypatch.setattr(restoring, "MANY_ROWS", 0)
    ctx.db.write(insert(events).values(owner_id="default", run_id="r", at=moment("09:00"), text="Approved"))
    before, rows = indexes(), ctx.db.rows(select(events))
    backups.back_up(ctx, Path("old.zip"))
    ctx.db.write(delete(events))
    with ZipFile("old.zip") as old:
        rewritten(**{"tables/events.jsonl": json.dumps(json.loads(old.read("tables/events.jsonl")), sort_keys=True)})
    backups.restore(ctx, Path("bad.zip"))
    assert indexes() == before != [] and ctx.db.rows(select(events)) == rows


def test_a_report_counts_the_live_automations_that_it_does_not_list(app, move, monkeypatch):
    monkeypatch.setattr("slotcast.cli.backups.MOST_LIVE", 1)
    app.apply(*(automation(id=name) for name in ("first", "second", "third")))
    app("backup", "old.zip")
    move()
    said = app("restore", "old.zip")
    assert "first" in said and "second" not in said and "2 more" in said
    (review,) = app.json("hold", "show")
    assert (len(review["live"]), review["more_live"]) == (3, 0)


def test_a_bad_archive_or_a_used_install_is_refused_and_nothing_is_left(app, move):
    app.apply(automation())
    for name in "ab":
        app.ctx.media.put(f"default/images/{name}.jpg", f"the bytes of photo {name}".encode())
    app("backup", "old.zip")
    assert "is not empty: it has automations." in app("restore", "old.zip", fails=True)
    move()
    empty, whole = everything(app.ctx), Path("old.zip").read_bytes()
    with ZipFile("old.zip") as old:
        manifest, row = json.loads(old.read(MANIFEST)), old.read("tables/automations.jsonl")
    one_more = {MANIFEST: json.dumps(manifest | {"media_files": 3})}
    bad = [
        b"",
        whole[: len(whole) // 2],
        whole[:-30],
        whole.replace(b"of photo b", b"of photo c"),
        rewritten(**{MANIFEST: json.dumps(manifest | {"revision": "0000"})}),
        rewritten(**{MANIFEST: json.dumps(manifest | {"revision": "+1"})}),
        rewritten(**{MANIFEST: "[" * 100_000}),
        rewritten(**{"tables/runs.jsonl": None}),
        rewritten(**{"media/default/images/a.jpg": None}),
        rewritten(**{"tables/automations.jsonl": ""}),
        rewritten(**{"tables/automations.jsonl": row * 2}),
        rewritten(**{"tables/automations.jsonl": row.replace(b'"version": 1', b'"version": "x"')}),
        rewritten(**{"tables/automations.jsonl": row.replace(b"+00:00", b"")}),
        rewritten(**{"tables/owners.jsonl": '{"id": "..", "paused_at": null, "monthly_cap": null}'}),
        rewritten(**one_more, **{"media/default/z/../../../escaped": "x"}),
        rewritten(**one_more, **{"media/default/huge": bytes(100_000_000)}),
    ]
    for number, data in enumerate(bad):
        Path("bad.zip").write_bytes(data)
        assert app("restore", "bad.zip", fails=True).count("\n") == 1, number
        assert everything(app.ctx) == empty, number
    for later in ({"revision": "9999"}, {"format": 2}):
        rewritten(**{MANIFEST: json.dumps(manifest | later)})
        assert "Upgrade Slotcast" in app("restore", "bad.zip", fails=True)
    assert "Cannot read" in app("restore", "nowhere.zip", fails=True) and not list(Path().glob("**/escaped"))
    app("restore", "old.zip")


def test_an_owner_left_out_of_the_review_is_checked_before_resuming(app, move):
    key = add_owner(app.sandbox, "acme", 77)
    Path("acme.json").write_text(json.dumps(automation()))
    app("automation", "apply", "acme.json", "--owner", "acme")
    app("backup", "old.zip")
    app.tick()
    assert len(app.posts) == 1
    move()
    app("restore", "old.zip")
    assert "pause-all" in app("hold", "lift", "--yes", fails=True)
    app("pause-all", "--owner", "acme")
    app("hold", "lift", "--yes")
    assert "Still paused" in app("resume-all", "--owner", "acme", fails=True)
    slotcast("keys", "set", "POSTFAST_API_KEY", "--owner", "acme", input=f"{key}\n")
    assert "1 adopted" in app("resume-all", "--owner", "acme")
    app.tick()
    assert writes(app) == 1 and "adopted" not in app("resume-all", "--owner", "acme")


@pytest.mark.parametrize("link_in", ["text", "first_comment"])
@pytest.mark.parametrize(("read_before", "fits"), [(True, True), (False, True), (False, False)])
def test_an_article_posted_since_the_backup_is_not_posted_again(app, move, monkeypatch, link_in, read_before, fits):
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    app.ctx = open_context()
    with FeedServer() as server:
        content = {"feeds": [server.serve(item("a"))], "link_in": link_in}
        app.apply(automation("12:00", "16:00", content=content))
        if read_before:
            app.tick()
        app("backup", "old.zip")
        if not fits:
            app.apply(automation("11:50", content=content))
        app.at("11:40")
        app.tick()
        assert len(app.posts) == 1
        app.at("13:00")
        move()
        assert ("Adopted" in app("restore", "old.zip")) == fits
        app("hold", "lift", "--yes")
        app.at("15:40")
        app.tick()
    assert len(app.posts) == 1 and app.runs()[-1]["code"] == "no_article"


def test_an_episode_posted_since_the_backup_is_not_posted_again_though_it_shares_its_link(app, move, monkeypatch):
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    app.ctx = open_context()

    def episode(name, hours_old=0):
        return item(name, hours_old, link="https://example.com/show", enclosure=f"https://example.com/{name}.mp3")

    with FeedServer() as server:
        episodes = [episode("b"), episode("a", 48)]
        app.apply(automation("12:00", "16:00", "20:00", content={"feeds": [server.serve(*episodes)]}))
        app("backup", "old.zip")
        app.at("11:40")
        app.tick()
        app.at("13:00")
        move()
        app("restore", "old.zip")
        app("hold", "lift", "--yes")
        app.at("15:40")
        app.tick()
        assert len(app.posts) == 1
        app.at("19:40")
        server.serve(episode("c"), *episodes)
        app.tick()
    assert len(app.posts) == 2


def test_an_install_that_has_only_been_running_counts_as_empty(app, move):
    named = [name for names in restoring.CONTENTS.values() for name in names]
    assert sorted([*named, *restoring.BOOKKEEPING]) == sorted(every_table().tables)
    app("backup", "old.zip")
    move()
    for day in (0, 1):
        app.at("12:00", day)
        app("scheduler")
        app.tick()
    pulls.pull(app.ctx)
    assert "Restored" in app("restore", "old.zip")


def test_a_post_is_adopted_under_its_accounts_own_clock_and_words(app, move):
    accounts, york = ["threads:@acme", "x:@acme"], {"timezone": "America/New_York", "topic": "Naps"}
    given = automation("06:00", "11:00", accounts=accounts, content={"topic": "Sleep"}, overrides={"x:@acme": york})
    app.apply(given)
    app("backup", "old.zip")
    app.tick()
    before, written = said(app), writes(app)
    move()
    app("restore", "old.zip")
    app("hold", "lift", "--yes")
    app.apply(given | {"name": "Tips"})
    app.tick()
    assert (len(before), said(app), writes(app)) == (2, before, written)
    assert {(run["account"], run["status"]) for run in app.runs()} == {(name, "posted") for name in accounts}
