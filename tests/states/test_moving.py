"""One slot's post gets another time: it goes out once, then, and its old slot stays used."""

from datetime import timedelta

import pytest

from slotcast.views import calendar
from tests.posts.support import BLUESKY, THREADS, add, published
from tests.support import automation, moment

STRIDE = timedelta(minutes=30)
MONDAYS = {"posting_times": [{"time": "11:00", "days": "Mon"}]}


def shown(app, first=0, last=7):
    found = calendar.entries(app.ctx, moment("00:00", first), moment("00:00", last), calendar.Filter(), 50)
    return [entry.scheduled_for for entry in found if entry.state != "cancelled"]


def made(app, **changes):
    app.apply(automation(schedule=MONDAYS, **changes))
    app.tick()
    return app.run()["id"]


def test_a_scheduled_post_is_withdrawn_and_goes_out_once_at_its_new_time(each_database, app):
    id_ = made(app, name="Sleep tips")
    (before,) = app.posts
    said = app("runs", "move", id_, "--to", "2027-03-01T13:00Z")
    assert "Moved Sleep tips to 2027-03-01 13:00 UTC" in said and app.posts == []
    app.run_until("14:00", every=STRIDE)
    assert [(post.content, post.scheduled_at) for post in published(app)] == [(before.content, moment("13:00"))]
    app("runs", "move", id_, "--to", "2027-03-01T15:00Z", fails=True)


def test_a_slot_moved_days_earlier_stays_used(each_database, app):
    app.apply(automation(schedule={"posting_times": [{"time": "11:00", "days": "Fri"}]}))
    app("runs", "move", "tips", "--to", "2027-03-01T12:00Z")
    assert (shown(app), shown(app, 4, 5)) == ([moment("12:00")], [])
    app.run_until("13:00", every=STRIDE)
    app.at("10:40", day=4)
    app.run_until("12:00", day=4, every=STRIDE)
    assert app.times == [moment("12:00")]


def test_a_post_moved_days_later_is_still_reached_by_a_pause(app):
    app("runs", "move", made(app), "--to", "2027-03-06T09:00Z")
    app.tick()
    app.at("09:00", day=4)
    app("automation", "pause", "tips")
    assert app.posts == []
    app("automation", "resume", "tips")
    app.tick()
    assert app.times == [moment("09:00", 5)]


@pytest.mark.parametrize("times", [[{"time": "15:00", "days": "Mon"}], [{"time": "11:00", "days": "Sun"}]])
def test_a_new_schedule_leaves_a_moved_post_where_it_is(app, times):
    app("runs", "move", made(app), "--to", "2027-03-02T09:00Z")
    app.apply(automation(schedule={"posting_times": times}))
    app.run_until("16:00", every=STRIDE)
    assert app.times == shown(app, last=6) == [moment("09:00", 1)]


def test_giving_each_account_its_own_run_does_not_double_a_moved_post(app):
    app("runs", "move", made(app), "--to", "2027-03-01T12:00Z")
    app.apply(automation(schedule=MONDAYS, per_account=True))
    app.run_until("13:00", every=STRIDE)
    assert [post.scheduled_at for post in published(app)] == [moment("12:00")]


def test_moving_approves_nothing(app):
    app("runs", "move", id_ := made(app, posting_mode="review"), "--to", "2027-03-01T13:00Z")
    app.tick()
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])
    app("runs", "approve", id_)
    app.tick()
    assert app.times == [moment("13:00")]


def test_one_account_moves_alone(app):
    app.apply(automation(schedule=MONDAYS, accounts=[THREADS, BLUESKY], per_account=True))
    app("runs", "move", "tips", "--account", BLUESKY, "--to", "2027-03-03T08:00Z")
    assert shown(app) == [moment("11:00"), moment("08:00", 2)]


def test_a_moved_post_counts_on_its_new_day_alone(app, monkeypatch):
    monkeypatch.setattr("slotcast.lifecycle.bookings.daily_cap", lambda name, own: 1)
    id_ = made(app)
    add(app, at="2027-03-03T09:00Z", accounts=[THREADS])
    assert "per UTC day" in app("runs", "move", id_, "--to", "2027-03-03T12:00Z", fails=True)
    assert moment("11:00") in app.times
    app("runs", "move", id_, "--to", "2027-03-02T12:00Z")
    app("post", "add", "--text", "Full", "--account", THREADS, "--at", "2027-03-02T18:00Z", fails=True)
    app("post", "add", "--text", "Free", "--account", THREADS, "--at", "2027-03-01T18:00Z")


@pytest.mark.parametrize("to", ["2027-03-01T09:00Z", "2029-03-01T09:00Z"])
def test_a_time_that_is_past_or_far_off_is_refused(app, to):
    app("runs", "move", made(app), "--to", to, fails=True)
    assert app.times == [moment("11:00")]


def test_times_are_read_in_the_automations_zone_and_shown_in_it_too(app):
    app.apply(automation("20:00", schedule={"timezone": "America/New_York"}))
    assert "2027-03-02 01:00 UTC (Mon 20:00 New York)" in app("automation", "list")
    app("runs", "move", "tips", "--to", "2027-03-01 09:00")
    assert "2027-03-01 14:00 UTC (09:00 New York)" in app("runs", "list")
