"""Several owners on one install, and their keys."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import func, select, update

from slotcast.accounts.client import StoredLimits
from slotcast.cli import COMMANDS, cli
from slotcast.context import open_context
from slotcast.jobs import leases, queue
from slotcast.providers.postfast import key_hash
from slotcast.store import tables, vault
from slotcast.store.keyring import KeyringError
from slotcast.store.schema import every_table
from slotcast.support import clock
from slotcast.worker import execution
from slotcast.worker.loop import Worker
from tests.production.support import add_owner, add_photos, slotcast
from tests.support import automation, moment

ONE, TWO = "v1:" + "A" * 43, "v2:" + "Q" * 43


@pytest.fixture
def keyring(monkeypatch, environment):
    monkeypatch.setenv("SLOTCAST_KEYRING", ONE)


def apply_as(owner, *documents):
    Path("theirs.json").write_text(json.dumps(documents))
    slotcast("--owner", owner, "automation", "apply", "theirs.json")


def chats(app, words):
    return [message.chat_id for message in app.sandbox.telegram.messages if words in (message.text or "")]


def rows_of(ctx, owner):
    with ctx.db.connect() as conn:
        theirs = [table for table in every_table().sorted_tables if "owner_id" in table.c]
        return sum(conn.scalar(select(func.count()).where(table.c.owner_id == owner)) for table in theirs)


def test_two_owners_with_one_automation_id_see_post_and_hear_only_their_own(keyring, each_database, app):
    key = add_owner(app.sandbox, "bob", 77)
    app.apply(automation())
    apply_as("bob", automation(content={"scripts": [{"posts": ["Bob's tip"]}]}, recycle_after_days=0))
    app.tick()
    assert {(post.account.key, post.content) for post in app.posts} == {
        (app.sandbox.postfast.key, "Tip 0: dim the lights"),
        (key, "Bob's tip"),
    }
    (theirs,) = app.json("runs", "list", "--owner", "bob")
    assert theirs["id"] != app.run()["id"]
    app("runs", "skip", theirs["id"], fails=True)
    app.sandbox.postfast.fail_publishing("Bob's trouble", app.sandbox.postfast.account("threads", key=key))
    app.run_until("11:04")
    assert chats(app, "Bob's trouble") == [77]
    assert "Bob's trouble" in app("alerts", "--owner", "bob") and "Bob's trouble" not in app("alerts")


def test_a_second_owner_never_gets_the_environments_keys_or_model_server(app):
    app.ctx.settings.openrouter_api_url = app.sandbox.openrouter.local_url  # it would answer without a key
    app("owner", "add", "bob")
    apply_as("bob", automation(), automation("11:05", id="written", content={"topic": "sleep"}))
    app.tick()
    assert not app.sandbox.calls("postfast.*") and not app.sandbox.calls("openrouter.*") and not app.messages
    alerts = app("alerts", "--owner", "bob", "--json")
    assert "keys set POSTFAST_API_KEY --owner bob" in alerts and "keys set OPENROUTER_API_KEY --owner bob" in alerts


def test_one_owners_rate_limit_does_not_hold_up_another(app):
    key = add_owner(app.sandbox, "bob", 77)
    StoredLimits(app.ctx.db, key_hash(app.sandbox.postfast.key)).block("create", 600)
    app.apply(automation())
    apply_as("bob", automation())
    app.tick()
    assert [post.account.key for post in app.posts] == [key]


def test_backlogs_of_thousands_do_not_hold_up_another_owner(each_database, ctx):
    def jobs(owner, priorities):
        due = clock.now() - timedelta(minutes=1)
        return [queue.new_job(owner, "test", str(n), {}, str(n), rank, due) for n, rank in enumerate(priorities)]

    with ctx.db.connect() as conn:
        assert leases.claim(conn, "worker", 60) is None
        queue.enqueue(conn, jobs("ann", range(3000)) + jobs("zoe", range(3000)) + jobs("max", [9001, 9000]), 3)
        order, lease = [], None
        for _ in range(24):
            lease = leases.claim(conn, "worker", 60, lease)
            order.append((lease.owner_id, int(lease.subject)))
    assert sorted(number for _, number in order[:8]) == [number for _, number in order[:8]] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert [number for owner, number in order if owner == "max"] == [1, 0]
    own = [number for owner, number in order if owner == "ann"]
    assert own == list(range(len(own)))


def test_a_post_goes_out_early_in_another_owners_earlier_backlog(app):
    key = add_owner(app.sandbox, "bob", 77)
    app.apply(*(automation("10:50", id=f"a{number}", posting_mode="manual", accounts=[]) for number in range(1000)))
    apply_as("bob", automation())
    app("scheduler")
    lease = None
    for _ in range(14):
        with app.ctx.db.connect() as conn:
            lease = leases.claim(conn, "worker", 60, lease)
        assert execution.run(app.ctx, lease) is None
    assert [(post.account.key, post.scheduled_at) for post in app.posts] == [(key, moment("11:00"))]


def test_owner_is_an_option_of_every_command_and_must_exist(monkeypatch):
    for name in COMMANDS:
        command = cli.get_command(None, name)
        for each in [command, *getattr(command, "commands", {}).values()]:
            assert sum("--owner" in param.opts for param in each.params) == 1, name
    slotcast("owner", "add", "Bob")
    apply_as("bob", automation())
    for place in range(3):
        words = ["automation", "list"]
        assert "tips" in slotcast(*words[:place], "--owner=BOB", *words[place:])
    assert "tips" not in slotcast("automation", "list")
    monkeypatch.setenv("SLOTCAST_OWNER", "bob")
    assert "tips" in slotcast("automation", "list") and "tips" not in slotcast("automation", "list", "--owner=default")
    for unknown in ("bobby", ""):
        assert "There is no owner" in slotcast("worker", "--owner", unknown, fails=True)
    for bad in ("../x", "a/b", ".", "a b", "é", "x" * 41, "bob"):
        slotcast("owner", "add", bad, fails=True)


def test_removing_an_owner_withdraws_their_posts_and_leaves_nothing(keyring, each_database, app):
    add_owner(app.sandbox, "bob", 77)
    add_photos("--owner", "bob")
    app("token", "create", "--owner", "bob")
    app.apply(automation())
    apply_as("bob", automation())
    app.tick()
    others = rows_of(app.ctx, "default")
    slotcast("owner", "remove", "bob", input="n\n", fails=True)
    slotcast("owner", "remove", "default", "--yes", fails=True)
    assert len(app.posts) == 2
    app.sandbox.fail("postfast.delete", 503)
    assert "paused but not removed" in slotcast("owner", "remove", "bob", "--yes", fails=True)
    app.run_until("10:44")
    slotcast("owner", "remove", "bob", input="y\n")
    assert [post.account.key for post in app.posts] == [app.sandbox.postfast.key]
    assert (rows_of(app.ctx, "bob"), rows_of(app.ctx, "default")) == (0, others)
    assert not Path("home/media/bob").exists()
    assert [each["id"] for each in app.json("owner", "list")] == ["default"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stored_key_wins_at_once_and_is_never_shown(app, encoding):
    app.sandbox.postfast.add_workspace(value := "pf-Stored/Secret+Value=")
    shown = slotcast("keys", "set", "postfast_api_key", input=f"{value}\r\n".encode(encoding))
    assert app.ctx.key("POSTFAST_API_KEY") == value
    shown += app("keys", "list") + app("keys", "list", "--json") + app("keys", "set", value, fails=True)
    shown += app("keys", "set", "POSTFAST_API_KEY", value, fails=True)
    assert value not in shown and all(value.encode() not in path.read_bytes() for path in Path("home").glob("*.db*"))
    assert Path("home/keyring").stat().st_mode & 0o077 == 0
    slotcast("keys", "set", "POSTFAST_API_KEY", input="two words\n", fails=True)
    slotcast("keys", "set", "POSTFAST_API_KEY", input="", fails=True)
    app("keys", "remove", "POSTFAST_API_KEY")
    assert app.ctx.key("POSTFAST_API_KEY") == app.sandbox.postfast.key


def test_a_shared_database_needs_a_shared_keyring(postgres, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    assert "SLOTCAST_KEYRING is not set" in slotcast("keys", "set", "DEEPL_KEY", input="secret-value", fails=True)
    monkeypatch.setenv("SLOTCAST_KEYRING", "v1:too-short")
    refusal = slotcast("scheduler", fails=True)
    assert "entry 1 is not a key" in refusal and "too-short" not in refusal


def test_a_value_opens_only_for_its_own_owner_and_name(ctx):
    slotcast("keys", "set", "DEEPL_KEY", input="secret-value")
    for moved in ({"owner_id": "bob"}, {"owner_id": "default", "name": "RENDI_API_KEY"}):
        with ctx.db.connect() as conn:
            row = conn.execute(update(tables.vault).values(moved).returning(tables.vault)).one()
        with pytest.raises(KeyringError, match="damaged"):
            ctx.for_owner(row.owner_id).key(row.name)


def test_rotation_moves_every_value_from_the_local_file_to_the_newest_key(ctx, monkeypatch):
    slotcast("keys", "set", "DEEPL_KEY", input="secret-value")
    with ctx.db.connect() as conn:
        vault.put(conn, ctx.keyring, "bob", "linkedin:1", "a token")
    monkeypatch.setenv("SLOTCAST_KEYRING", new := slotcast("keys", "new").split()[0])
    assert new.startswith("v2:") and open_context().key("DEEPL_KEY") == "secret-value"
    slotcast("keys", "set", "RENDI_API_KEY", input="newer-value")
    assert "Encrypted 2 stored" in slotcast("keys", "rotate")
    Path("home/keyring").unlink()
    after = open_context()
    with after.db.connect() as conn:
        assert vault.get(conn, after.keyring, "bob", "linkedin:1") == "a token"
    assert (after.key("DEEPL_KEY"), after.key("RENDI_API_KEY")) == ("secret-value", "newer-value")


@pytest.mark.parametrize("scheduler_has_it", [True, False])
def test_a_missing_keyring_key_is_named_once_and_costs_no_post(keyring, app, monkeypatch, scheduler_has_it):
    add_owner(app.sandbox, "bob", 77)
    slotcast("keys", "set", "TELEGRAM_BOT_TOKEN", input=app.sandbox.env["TELEGRAM_BOT_TOKEN"])
    apply_as("bob", automation(), automation("11:05", id="other", content={"scripts": [{"posts": ["Another tip"]}]}))
    app.ctx.settings.slotcast_keyring = wrong = TWO.replace("v2", "v1")
    if not scheduler_has_it:
        monkeypatch.setenv("SLOTCAST_KEYRING", wrong)
    app("scheduler")
    for time in ("10:40", "10:43"):
        app.at(time)
        Worker(app.ctx).drain()
    assert chats(app, "Keyring key v1-") == [app.sandbox.telegram.chat_id] and len(app.messages) == 1
    monkeypatch.setenv("SLOTCAST_KEYRING", wrong)
    assert "keyring: Keyring key v1-" in app("doctor", "--owner", "bob", fails=True)
    assert "is missing" in app("keys", "rotate", fails=True)
    app.ctx.settings.slotcast_keyring = f"{TWO},{ONE}"
    app.run_until("10:50")
    assert app.times == [moment("11:00"), moment("11:05")]
