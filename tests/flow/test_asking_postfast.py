"""PostFast, not the ledger, knows what happened: second installs, late listings, other keys."""

import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch
from uuid import UUID

import pytest

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.actions import keys
from slotcast.context import open_context
from slotcast.lifecycle import twins
from slotcast.runs import records, work
from slotcast.sandbox import Drop, Hold, Status
from slotcast.store import vault
from slotcast.worker import upkeep
from tests.support import App, automation, moment

KEY, OTHER_KEY = "POSTFAST_API_KEY", "otherWorkspaceKey/otherWorkspaceKey+0000000="
MINUTES = 60
TOPIC = {"topic": "sleep"}


@pytest.fixture
def install(app, monkeypatch, tmp_path):
    """Works in another install with the same keys, whose folder may be a copy of this one's."""

    @contextmanager
    def enter(name):
        with monkeypatch.context() as patch:
            patch.setenv("SLOTCAST_HOME", str(tmp_path / name))
            ctx = open_context()
            with closing(ctx.db):
                yield App(ctx, app.sandbox, app.traveller)

    return enter


def copy_folder(tmp_path):
    shutil.copytree(tmp_path / "home", tmp_path / "copy")


def published(app):
    return [event.post for event in app.sandbox.postfast.history if event.kind == "publish"]


def said(app, words):
    return [message for message in app.messages if words in message]


def post_now(app):
    app("post", "add", "--text", "Hello", "--account", "threads:@acme", "--now")


@pytest.mark.parametrize("changes", [{}, {"content": TOPIC}, {"kind": "slideshow"}], ids=["script", "model", "slides"])
def test_a_second_install_adopts_the_post_and_says_so(app, install, changes):
    app.apply(automation(**changes))
    app.tick()
    with install("second") as second:
        second.apply(automation(**changes))
        second.tick()
        assert [pub["code"] for pub in second.run()["publications"]] == ["twin"]
        second.run_until("11:02", every=timedelta(minutes=8))
        assert second.run()["publications"][0]["status"] == "published"
    assert len(published(app)) == len(app.sandbox.calls("postfast.create")) == 1
    assert len(said(app, "Another install")) == 1


@pytest.mark.parametrize("changes", [{}, {"content": TOPIC}], ids=["script", "model"])
def test_two_installs_that_send_at_the_same_moment_keep_one_post(app, install, changes):
    app.sandbox.postfast.listing_delay = 5 * MINUTES
    app.apply(automation(**changes))
    app.tick()
    with install("second") as second:
        second.apply(automation(**changes))
        second.tick()
        assert len(app.posts) == 2
        for time in ("10:57", "11:01"):
            app.at(time)
            app.tick()
            second.tick()
        (post,) = published(app)
        assert second.run()["publications"][0]["post_id"] == post.id
    assert app.run()["publications"][0]["post_id"] == post.id


@pytest.mark.parametrize("trouble", ["listed two minutes before", "the last look fails", "the key is wrong"])
def test_a_twin_is_deleted_as_long_as_a_look_can_find_it(app, install, trouble, monkeypatch):
    app.sandbox.postfast.add_workspace(OTHER_KEY)
    app.sandbox.postfast.listing_delay = 18 * MINUTES
    app.apply(automation())
    app.tick()
    with install("second") as second:
        second.apply(automation())
        second.tick()
    for time in ("10:56", "10:59", "10:59:20", "11:01"):
        if (trouble, time) == ("the last look fails", "10:59"):
            app.sandbox.fail("postfast.list", 503)
        key = OTHER_KEY if (trouble, time) == ("the key is wrong", "10:59") else app.sandbox.postfast.key
        monkeypatch.setenv(KEY, key)
        app.at(time)
        app("worker")
    assert len(published(app)) == 1


def test_a_copy_that_is_deleted_after_its_time_and_never_listed_is_told_of(app, install):
    app.sandbox.postfast.listing_delay = 40 * MINUTES
    app.apply(automation())
    app.tick()
    (hidden,) = app.posts
    app.sandbox.postfast.listing_delay = 20 * MINUTES
    with install("second") as second, patch("slotcast.sandbox.postfast.uuid4", lambda: UUID(int=0, version=4)):
        second.apply(automation())  # its post has the lower id, so it is the one to keep
        second.tick()
    app.at("11:01")
    app.tick()
    assert len(published(app)) == 2 and hidden not in app.posts
    assert len(said(app, "may have gone out")) == 1


def test_a_copy_of_the_database_calls_no_published_slot_missed_and_repeats_no_script(app, install, tmp_path):
    app.at("09:00")
    app.apply(automation())
    copy_folder(tmp_path)
    for day in range(2):
        app.at("10:40", day)
        app.tick()
    app.at("10:40", 3)
    with install("copy") as copy:
        copy.tick()
        assert [run["status"] for run in copy.runs()] == ["posted", "posted", "missed", "posted"]
    assert len(said(app, "Missed 1 slot at 2027-03-03")) == 1
    assert [post.content[:5] for post in app.posts] == ["Tip 0", "Tip 1", "Tip 2"]


def test_a_run_that_the_copy_had_begun_is_found_before_it_is_given_up(app, install, tmp_path):
    app.apply(automation())
    app("scheduler")
    copy_folder(tmp_path)
    app.tick()
    app.at("14:00")
    with install("copy") as copy:
        copy.tick()
        assert copy.run()["status"] == "posted"
    assert len(published(app)) == 1 and not said(app, "Not posted")


def test_a_one_off_post_that_went_out_early_is_not_sent_again_by_a_copy(app, install, tmp_path):
    app("post", "add", "--text", "Hello", "--account", "threads:@acme", "--at", "2027-03-02T09:00Z")
    copy_folder(tmp_path)
    app("post", "publish", app.run()["id"])
    app.run_until("10:46")
    with install("copy") as copy:
        copy.tick()
        assert copy.run()["publications"][0]["status"] == "published"
    assert len(app.posts) == 1


def test_somebody_elses_post_at_the_same_time_is_left_alone(app, install):
    with install("second") as second:
        second("post", "add", "--text", "By hand", "--account", "threads:@acme", "--at", "2027-03-01T11:00Z")
        second.tick()
    app.apply(automation())
    app.run_until("11:02", every=timedelta(minutes=8))
    assert len(published(app)) == 2 and app.messages == []


def test_one_listing_serves_many_posts(app):
    names = [f"threads:@{app.sandbox.postfast.add_account('threads', f'a{n}').username}" for n in range(8)]
    app.apply(automation(accounts=names, per_account=True))
    app.tick()
    assert len(app.posts) == 8 and len(app.sandbox.calls("postfast.list")) == 1


def late_approval(app):
    app.apply(automation(posting_mode="review"))
    app.tick()
    app.at("11:05")
    app("runs", "approve", app.run()["id"])


def text_automation(app):
    app.at("10:30")
    app.apply(automation(generation_lead_minutes=None))


@pytest.mark.parametrize("minutes", [5, 20])
@pytest.mark.parametrize("begin", [post_now, late_approval, text_automation])
def test_a_lost_reply_and_a_late_listing_give_one_post(app, begin, minutes):
    app.sandbox.postfast.listing_delay = minutes * MINUTES
    app.sandbox.fail("postfast.create", Drop(after=True))
    begin(app)
    app.tick()
    app.run_until("11:40", every=timedelta(minutes=4))
    assert len(published(app)) == len(app.sandbox.calls("postfast.create")) == 1
    assert app.run()["publications"][0]["status"] == "published"


def test_after_one_resend_a_person_is_asked_and_later_hears_the_true_count(app):
    app.sandbox.postfast.listing_delay = 180 * MINUTES
    app.sandbox.fail("postfast.create", Status(502, after=True), times=None)
    app.apply(automation())
    app.tick()
    app.run_until("11:30", every=timedelta(minutes=4))
    assert len(app.sandbox.calls("postfast.create")) == 2
    assert (app.run()["status"], app.run()["publications"][0]["code"]) == ("failed", "unconfirmed")
    assert said(app, "will not send it again by itself")
    app.apply(automation(max_late_minutes=600, accounts=["threads:@acme"], name="Renamed"))
    app.run_until("16:00", every=timedelta(hours=1))
    assert len(published(app)) == 2 and len(said(app, "went out twice")) == 1
    assert app.run()["status"] == "posted"


def test_a_person_can_send_an_unconfirmed_post_again(app):
    app.sandbox.fail("postfast.create", 502, times=2)
    app.apply(automation())
    app.tick()
    app.run_until("11:30", every=timedelta(minutes=4))
    app("runs", "approve", app.run()["id"])
    app.run_until("11:38")
    assert len(published(app)) == 1


def test_a_pause_that_a_late_listing_defeats_is_reported(app):
    app.sandbox.postfast.listing_delay = 45 * MINUTES
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.apply(automation())
    app.tick()
    assert "Withdrew" not in app("automation", "pause", "tips")
    app.run_until("12:00", every=timedelta(minutes=10))
    assert (app.run()["status"], app.run()["code"]) == ("posted", "withdrawn_too_late")
    assert len(said(app, "Too late to withdraw")) == 1


def test_a_move_that_a_late_listing_defeats_is_counted_as_two(app):
    app.sandbox.postfast.listing_delay = 60 * MINUTES
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.apply(automation())
    app.tick()
    app.sandbox.postfast.listing_delay = 0
    app.apply(automation("11:10"))
    app.run_until("12:10", every=timedelta(minutes=9))
    assert len(published(app)) == 2 and len(said(app, "went out twice")) == 1


def test_copies_that_are_listed_after_the_slot_are_counted(app, install):
    app.apply(automation())
    app.tick()
    app.sandbox.postfast.listing_delay = 120 * MINUTES
    app.posts[0].listed_from = moment("10:50").timestamp()
    for name in ("second", "third"):
        with install(name) as other:
            other.apply(automation())
            other.tick()
    app.run_until("13:30", every=timedelta(minutes=40))
    assert len(published(app)) == 3 and len(said(app, "went out 3 times")) == 1


def set_key(app, key, fails=False):
    return app("keys", "set", "POSTFAST_API_KEY", stdin=key, fails=fails)


def test_another_workspaces_key_withdraws_nothing_and_says_so(app):
    app.sandbox.postfast.add_workspace(OTHER_KEY)
    app.apply(automation())
    app.tick()
    assert "1 scheduled post: threads:@acme at 2027-03-01 11:00" in set_key(app, OTHER_KEY)
    assert "Could not withdraw" in app("automation", "pause", "tips")
    app("automation", "resume", "tips")
    app.tick()
    assert len(app.posts) == 1
    set_key(app, app.sandbox.postfast.key)
    app.run_until("11:02", every=timedelta(minutes=4))
    assert len(published(app)) == 1


def test_a_key_that_is_swapped_in_the_environment_is_noticed(app, monkeypatch):
    app.sandbox.postfast.add_workspace(OTHER_KEY)
    app.apply(automation())
    app.tick()
    monkeypatch.setenv("POSTFAST_API_KEY", OTHER_KEY)
    assert "Could not withdraw" in app("automation", "pause", "tips")
    app.at("10:52")
    app("worker")
    assert said(app, "does not reach 1 scheduled post")


def test_accounts_that_another_process_stores_meanwhile_are_not_within_a_keys_reach(app, monkeypatch):
    app.sandbox.postfast.add_workspace(OTHER_KEY)
    right, stored = directory.refresh(app.ctx, postfast_for(app.ctx)).accounts, directory.load
    monkeypatch.setattr(directory, "load", lambda *a: replace(d := stored(*a), accounts=[*d.accounts, *right]))
    set_key(app, OTHER_KEY)
    reached = directory.refresh(app.ctx, postfast_for(app.ctx)).accounts
    assert reached and not set(reached) & set(right)


def test_a_post_that_met_another_workspaces_key_goes_out_once_the_right_one_is_back(app, monkeypatch):
    app.sandbox.postfast.add_workspace(OTHER_KEY)
    app.apply(automation())
    directory.refresh(app.ctx, postfast_for(app.ctx))
    monkeypatch.setattr(upkeep, "DUTIES", [])  # or it might refresh the accounts before the handover
    monkeypatch.setenv("POSTFAST_API_KEY", OTHER_KEY)
    app("scheduler")
    app("worker")
    assert app.run()["publications"][0]["code"] == "account_down"
    assert "Restarted 1 post" in set_key(app, app.sandbox.postfast.key)
    app.tick()
    assert [post.account.key for post in app.posts] == [app.sandbox.postfast.key]


@pytest.mark.parametrize("during", ["accounts", "create"])
def test_a_job_that_still_has_the_wrong_key_when_the_right_one_is_stored_goes_on_at_once(app, monkeypatch, during):
    postfast = app.sandbox.postfast
    postfast.add_workspace(OTHER_KEY)
    app.apply(automation())
    right = directory.refresh(app.ctx, postfast_for(app.ctx)).ids
    monkeypatch.setattr(upkeep, "DUTIES", [])
    if during == "accounts":
        set_key(app, OTHER_KEY)
        app.traveller.shift(directory.FRESH)
    else:
        with app.ctx.db.transaction() as conn:
            vault.put(conn, app.ctx.keyring, app.ctx.owner, KEY, "revoked")
        monkeypatch.setattr(twins, "look", lambda *_: False)
    app.sandbox.fail(f"postfast.{during}", Hold(callback=lambda: keys.set_key(app.ctx, KEY, postfast.key)))
    app.tick()
    app.tick()
    assert [post.account.key for post in app.posts] == [postfast.key] and not said(app, "Cannot post")
    with app.ctx.db.connect() as conn:
        assert directory.load(conn, app.ctx.owner).ids == right


def test_a_post_that_is_taken_back_from_a_lost_lease_is_no_longer_in_doubt(app):
    def give_the_job_up():
        with app.ctx.db.transaction() as conn:
            work.stop(conn, records.lock(conn, run_id))

    app.apply(automation())
    app("scheduler")
    run_id = app.run()["id"]
    app.sandbox.fail("postfast.create", Hold(callback=give_the_job_up))
    app("worker")
    assert (app.posts, app.run()["publications"][0]["status"]) == ([], "pending")


def test_a_key_that_postfast_refuses_is_not_stored(app):
    assert "PostFast refused it" in set_key(app, "wrongkey", fails=True)
    assert app.ctx.key("POSTFAST_API_KEY") == app.sandbox.postfast.key


def test_a_first_comment_that_fails_is_reported_with_its_text(app):
    app.sandbox.postfast.fail_comments("Comments are off", "threads")
    app.apply(automation(content={"scripts": [{"posts": ["Read this"], "first_comment": "https://example.com/a"}]}))
    app.tick()
    for time in ("11:00:35", "11:20", "11:40"):
        app.at(time)
        app.tick()
    (alert,) = said(app, "first comment")
    assert "Comments are off" in alert and "https://example.com/a" in alert
    assert app.run()["publications"][0]["code"] == "comment_failed"
