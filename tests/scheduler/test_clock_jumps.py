"""A clock that is wrong for a while, and then corrected."""

from types import SimpleNamespace

import pytest

from slotcast.scheduler import passes
from slotcast.worker import pruning, upkeep
from slotcast.worker.loop import Worker
from tests.feeds import FeedServer, item
from tests.linkedin.support import connect, saying
from tests.posts.support import add, picture
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("each_database")
AHEAD = [("13:00", 0), ("09:00", 30), ("09:00", 366)]


def tick_at(app, time, day=0):
    app.at(time, day)
    passes.run_pass(app.ctx)
    Worker(app.ctx).drain(50)


def work_at(app, time, day=0):
    app.at(time, day)
    Worker(app.ctx).drain(50)


def jumps(app):
    return [message for message in app.messages if "clock went back" in message]


@pytest.fixture
def morning(app):
    app.at("09:00")
    return app


@pytest.fixture
def true_time(app, monkeypatch):
    """The clock by which PostFast publishes does not jump."""
    monkeypatch.setattr("slotcast.sandbox.ledger.time", SimpleNamespace(time=moment("10:41").timestamp))


@pytest.mark.parametrize("wrong", AHEAD)
def test_posting_resumes_after_a_pass_that_was_ahead_and_one_alert_says_so(morning, wrong):
    app = morning
    app.apply(automation())
    app.tick()
    app.at(*wrong)
    assert passes.run_pass(app.ctx)["missed"]
    for time, day in [("09:05", 0), ("10:40", 0), ("10:40", 1)]:
        tick_at(app, time, day)
    assert app.times == [moment("11:00"), moment("11:00", 1)]
    assert len(app.messages) == len(jumps(app)) == 1
    assert "missed" not in {run["status"] for run in app.runs()}


def test_a_slot_that_really_passed_meanwhile_stays_missed_and_is_told(morning):
    app = morning
    app.apply(automation("11:00", "15:00"))
    app.at("09:00", 30)
    passes.run_pass(app.ctx)
    tick_at(app, "14:40")
    assert [run["status"] for run in app.runs()] == ["missed", "posted"]
    assert "1 slot passed meanwhile" in jumps(app)[0]


def test_an_automation_saved_under_a_clock_that_was_ahead_posts(app):
    app.at("09:00", 30)
    app.apply(automation())
    tick_at(app, "10:40")
    assert (app.times, len(jumps(app))) == ([moment("11:00")], 1)


@pytest.mark.parametrize("wrong", AHEAD[1:])
def test_what_a_worker_that_was_ahead_gave_up_goes_out_on_time(morning, wrong):
    app = morning
    app.at("10:21")
    app.apply(automation())
    app("post", "add", "--account", "threads:@acme", "--text", "Later", "--at", "2027-03-12T12:00Z")
    app.tick()
    work_at(app, *wrong)
    assert "accepted" not in {run["status"] for run in app.runs()}
    tick_at(app, "10:25")
    tick_at(app, "10:31")
    assert app.times == [moment("11:00")]
    tick_at(app, "10:00", 5)
    assert moment("12:00", 11) in app.times and len(jumps(app)) == 1


def test_a_worker_that_is_ahead_prunes_no_picture_of_a_post_to_come(app, monkeypatch):
    add(app, "--media", picture("own.jpg"), at="2027-03-12T12:00Z")
    with monkeypatch.context() as patch:  # so that the post is given up before the pruning
        patch.setattr(upkeep, "DUTIES", [])
        work_at(app, "09:00", 366)
    pruning.prune(app.ctx)
    tick_at(app, "10:00", 5)
    assert app.times == [moment("12:00", 11)]


def test_a_post_that_seemed_long_overdue_is_followed_again_and_can_be_withdrawn(app, true_time):
    app.apply(automation())
    app.tick()
    work_at(app, "09:00", 30)
    assert app.run()["publications"][0]["status"] == "failed"
    tick_at(app, "10:42")
    assert app.run()["publications"][0]["status"] == "scheduled"
    app("automation", "pause", "tips")
    assert app.posts == []


def test_a_post_made_for_the_wrong_now_is_not_made_again_at_its_slot(morning):
    app = morning
    app.apply(automation())
    tick_at(app, "10:40", 3)
    for day in range(4):
        tick_at(app, "10:40", day)
    assert app.times == [moment("11:00", day) for day in range(4)]


def test_a_post_asked_for_at_once_under_the_wrong_clock_is_named(app, true_time):
    app.at("09:00", 30)
    app("post", "add", "--account", "threads:@acme", "--text", "Now", "--now")
    app.tick()
    tick_at(app, "10:41")
    assert app.run()["id"] in jumps(app)[0]
    app("post", "publish", app.run()["id"])
    app.tick()
    assert [time.day for time in app.times] == [1]


def test_a_direct_post_that_seemed_too_late_leaves_once_at_its_time(app, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")
    app.ctx.settings.slotcast_keyring = f"v1:{'k' * 43}"
    connect(app.sandbox.linkedin.token())
    app.apply(saying())
    tick_at(app, "10:40")
    work_at(app, "09:00", 30)
    tick_at(app, "10:45")
    assert app.sandbox.linkedin.posts == []
    tick_at(app, "11:00")
    assert len(app.sandbox.linkedin.posts) == 1


def test_digests_and_feeds_go_on(morning, monkeypatch):
    app = morning
    app.ctx.settings.slotcast_allow_private_urls = True
    with FeedServer() as server:
        app.apply(automation("15:00", content={"feeds": [server.serve()]}))
        app("telegram", "digest", "--at", "12:00", "--timezone", "UTC")
        app.tick()
        server.serve(item("seen-first-by-the-wrong-clock"))
        work_at(app, "09:00", 30)
        tick_at(app, "09:30")
        before = len(app.messages)
        tick_at(app, "14:40")
    assert app.times == [moment("15:00")]
    assert [message[:12] for message in app.messages[before:]] == ["Daily digest"]


@pytest.mark.parametrize("wrong", [("10:40", 0), ("09:00", -30), ("09:00", -366)])
def test_a_clock_that_is_behind_repeats_no_slot_and_invents_no_missed_one(app, wrong):
    app.apply(automation())
    app.tick()
    tick_at(app, "11:40")
    tick_at(app, *wrong)
    tick_at(app, "11:45")
    tick_at(app, "10:40", 1)
    assert app.times == [moment("11:00"), moment("11:00", 1)]
    assert len(app.runs()) == 2 and len(app.messages) == len(jumps(app)) == 1


def test_two_machines_that_disagree_raise_one_alert(morning):
    app = morning
    app.apply(automation())
    for time in ("09:00", "09:05", "09:10"):
        app.at(time, 30)
        passes.run_pass(app.ctx)
        work_at(app, time)
    assert len(app.messages) == len(jumps(app)) == 1


def test_a_worker_whose_clock_is_ahead_of_postfasts_only_says_so(app):
    app.apply(automation(kind="slideshow"))
    tick_at(app, "10:40")
    before, told = app.runs(), len(app.messages)
    app.sandbox._server.clock_offset = -40 * 86_400
    for time in ("10:41", "10:43"):
        work_at(app, time, 40)
    assert ["clock shows 2027-04-10" in message for message in app.messages[told:]] == [True]
    app.sandbox._server.clock_offset = 0
    tick_at(app, "10:45")
    assert app.runs() == before and app.json("runs", "show", before[0]["id"])["files"]
