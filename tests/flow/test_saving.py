"""Saving, listing and pausing many automations."""

import json
from datetime import timedelta

from sqlalchemy import event, update

from slotcast.actions import automation_list, pauses
from slotcast.store import tables
from slotcast.store.database import DatabaseUnavailable
from tests.support import automation, moment

SIX = ["09:00", "12:00", "13:00", "14:00", "15:00", "16:00"]  # as many as X takes


def one_off(app, at):
    app("post", "add", "--text", f"News at {at}", "--at", at, "--account", "x:@acme")


def test_one_off_posts_count_against_the_day(each_database, app):
    one_off(app, "2027-03-03T20:00Z")
    refusal = app.apply(automation(*SIX, accounts=["x:@ACME"]), fails=True)
    assert "7 posts on Wed 2027-03-03 (1 of them one-off)" in refusal
    app.apply(automation(*SIX, accounts=["x:@acme"], status="paused"))
    assert "one-off" in app("automation", "resume", "tips", fails=True)
    app.apply(automation(*SIX, accounts=["x:@acme"], schedule={"blackout_dates": ["2027-03-03"]}))


def test_slots_that_are_past_or_skipped_leave_room_for_one_off_posts(app):
    one_off(app, "2027-03-01T20:00Z")
    app.apply(automation(*SIX, accounts=["x:@acme"]))
    app("runs", "skip", "tips", "--at", "2027-03-03T12:00")
    one_off(app, "2027-03-03T20:00Z")
    assert "updated" in app.apply(automation(*SIX, accounts=["x:@acme"], name="Renamed"))


def test_a_list_is_one_array_however_many_pages_it_takes(app, monkeypatch):
    assert app.json("automation", "list") == []
    monkeypatch.setattr(automation_list, "BATCH", 2)
    app.apply(*(automation(id=f"tips-{number}", name="Schläfchen", status="paused") for number in range(5)))
    printed = app("automation", "list", "--json")
    assert printed == json.dumps(json.loads(printed), indent=2, ensure_ascii=False) + "\n"
    assert [each["id"] for each in json.loads(printed)] == [f"tips-{number}" for number in range(5)]
    assert len(app.json("automation", "list", "--limit", "3")) == 3


def test_resume_all_restores_exactly_what_was_live(each_database, app):
    posing = '"status":"live","paused":false'
    app.apply(
        automation(),
        automation(id="off", status="paused", name=posing),
        automation(id="resting", schedule={"paused": True}, name=posing),
        automation(id="unreadable", accounts=["x:@acme"]),
    )
    before = app.json("automation", "list")
    app("pause-all")
    with app.ctx.db.connect() as conn:
        conn.execute(update(tables.automations).filter_by(id="unreadable").values(timetable="?"))
    app("resume-all")
    assert app.json("automation", "list") == [*before[:3], before[3] | {"next_slot": None}]
    app.tick()
    assert app.times == [moment("11:00")] and "unreadable cannot be read" in app.messages[0]


def test_pause_all_withdraws_the_nearest_post_first(app):
    app.apply(
        automation("11:05", id="a", accounts=["x:@acme"]), automation("10:50", id="b", accounts=["bluesky:@acme"])
    )
    app.tick()
    nearest = min(app.posts, key=lambda post: post.scheduled_at).id
    app("pause-all")
    assert app.posts == [] and nearest in app.sandbox.calls("postfast.delete")[0].path


def test_idle_automations_cost_the_brake_no_statements_of_their_own(app):
    app.apply(*(automation("20:00", id=f"n{number}", accounts=[f"x:@n{number}"]) for number in range(200)))
    statements = []
    event.listen(app.ctx.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    pauses.pause_all(app.ctx)
    pauses.resume_all(app.ctx)
    assert 0 < len(statements) < 40


def test_a_pause_of_everything_that_fails_cancels_nothing(app, monkeypatch):
    def busy(change):
        raise DatabaseUnavailable("The database is too busy.")

    app.apply(automation())
    app.tick()
    monkeypatch.setattr(pauses.saving, "disarm_all", busy)
    app("pause-all", fails=True)
    app.run_until("11:04", every=timedelta(minutes=12))
    assert app.times == [moment("11:00")]


def test_resume_all_leaves_an_automation_paused_whatever_its_text_says(app):
    app.apply(automation(status="paused", content={"topic": "tea", "prompts": {"status": "live"}}))
    app("pause-all")
    app("resume-all")
    assert not automation_list.page(app.ctx, live_only=True)


def test_slots_that_passed_without_a_post_leave_room_for_one_offs(app):
    app.at("10:40")
    app.apply(automation("01:00", "02:00", "03:00", "04:00", "05:00", accounts=["x:@acme"]))
    for hour in range(12, 18):
        one_off(app, f"2027-03-01T{hour}:00Z")
    seventh = "--text", "One too many", "--at", "2027-03-01T18:00Z", "--account", "x:@acme"
    assert "7 posts" in app("post", "add", *seventh, fails=True)


def test_a_post_that_is_out_counts_against_its_day_after_its_automation_is_paused(app):
    app.apply(automation(accounts=["x:@acme"]))
    app.run_until("11:04")
    app("automation", "pause", "tips")
    for hour in range(12, 17):
        one_off(app, f"2027-03-01T{hour}:00Z")
    seventh = "--text", "One too many", "--at", "2027-03-01T18:00Z", "--account", "x:@acme"
    assert "(1 from automations)" in app("post", "add", *seventh, fails=True)
