"""Moving a posting time keeps what was written, planned and approved."""

from datetime import timedelta

import pytest

from slotcast.actions import review
from slotcast.runs import records
from tests.flow.test_plans import THEMES, planning_calls, settle
from tests.support import automation, moment


def waiting(app):
    return [run for run in app.runs() if run["status"] == "ready_for_review"]


def slide_keys(app, run):
    with records.locked(app.ctx, run["id"]) as (_, stored):
        return stored.content["slide_files"]["9:16"]


def words(app):
    return [app.json("runs", "show", run["id"])["posts"][0] for run in waiting(app)]


@pytest.mark.parametrize("written", [True, False])
def test_a_planned_week_moves_and_still_waits_in_auto_mode(app, written):
    app.apply(automation("15:00"))
    app("plan", "tips")
    if written:
        app.tick()
    assert "Cancelled" not in app.apply(automation("16:00"))
    app.tick()
    app.at("15:45")
    app.tick()
    assert [text.split(":")[0] for text in words(app)] == [f"Tip {number}" for number in range(7)]
    assert all("T16:00" in run["scheduled_for"] for run in waiting(app)) and app.posts == []


def test_edits_approvals_and_rejections_follow_a_move_and_a_move_back(each_database, app):
    def moved(time):
        app.apply(automation(time, content={"topic": "Sleep"}))
        app.tick()

    moved("15:00")
    app("plan", "tips")
    app.tick()
    ids = [run["id"] for run in app.runs()]
    review.edit(app.ctx, ids[4], review.RunEdit(posts=["My own words"]))
    app("runs", "approve", ids[4])
    app("runs", "reject", ids[0])
    app.tick()
    before, paid = words(app), len(app.sandbox.openrouter.requests)
    for time in ("16:00", "17:00", "15:00", "12:00"):
        moved(time)
        assert [(post.content, post.scheduled_at) for post in app.posts] == [("My own words", moment(time, 4))]
        assert words(app) == before
    app.run_until("11:50", every=timedelta(minutes=20))
    assert (len(app.posts), len(app.sandbox.openrouter.requests)) == (1, paid)


def test_angles_follow_a_move_made_during_a_pause(app):
    app.apply(automation("15:00", content=THEMES))
    settle(app)
    before = words(app)
    app("automation", "pause", "tips")
    app.apply(automation("16:00", content=THEMES))
    app("automation", "resume", "tips")
    settle(app)
    assert (words(app), len(before), len(planning_calls(app))) == (before, 7, 1)


def test_an_approved_slideshow_moves_but_not_with_changed_words(app):
    def moved(time, **changes):
        app.apply(automation(time, kind="slideshow", posting_mode="review", **changes))
        app.tick()

    def files():
        return [app.ctx.media.get(key) for key in app.ctx.media.files_in("default/runs")]

    moved("11:00")
    app("runs", "approve", app.run()["id"])
    app.tick()
    seen = files()
    app.apply(automation("12:00", kind="slideshow", posting_mode="review"))
    assert files() == seen  # the edit itself waits for no copying
    app.tick()
    heir = next(run for run in app.runs() if run["status"] == "posted")
    assert all(heir["id"] in key for key in slide_keys(app, heir))
    assert app.times == [moment("12:00")] and len(seen) == 2
    assert sorted(files()) == sorted(seen * 2)  # the very slides, in a folder that outlives the old run's
    moved("13:00", content={"scripts": [{"slides": ["Other words", "Unseen"], "caption": "New"}]})
    app.at("12:40")
    app.tick()
    assert (app.posts, len(waiting(app))) == ([], 1)


def test_planned_runs_with_no_new_slot_are_counted(app):
    app.apply(automation("15:00", "18:00"))
    app("plan", "tips")
    assert "Cancelled 6 planned posts of tips" in app.apply(automation("16:00"))  # twelve scripts fill six days


def test_two_moves_while_a_withdrawal_hangs_give_no_second_post(app):
    app.apply(automation())
    app.tick()
    app.sandbox.fail("postfast.list", 503, times=None)
    app.sandbox.fail("postfast.delete", 503, times=None)
    for time in ("15:00", "16:00"):
        app.apply(automation(time))
        app.tick()
    app.at("11:05")
    app.sandbox.clear()
    for time in ("11:05", "15:40"):
        app.at(time)
        app.tick()
    assert app.times == [moment("11:00")]


def test_a_correction_to_a_posted_script_is_told(app):
    def script(word):
        return automation(content={"scripts": [{"posts": [f"Dim the lights an hour before you go to {word} tonight"]}]})

    app.apply(script("slep"))
    app.tick()
    app.at("11:05")
    assert "taken as a correction" in app.apply(script("sleep"))


def test_a_moved_run_that_draws_another_shape_keeps_its_slides_once_the_old_run_is_pruned(app):
    app.apply(automation(kind="slideshow", posting_mode="manual"))
    app.tick()
    app.apply(
        automation("11:05", kind="slideshow", posting_mode="manual", accounts=["tiktok:@acme", "instagram:@acme"])
    )
    app.tick()
    app.at("11:30")
    app("automation", "pause", "tips")
    app.at("11:30", day=40)
    app.tick()
    heir = next(run for run in app.runs() if run["status"] == "awaiting_manual_post")
    app("runs", "show", heir["id"], "--out", "slides")
    assert all(heir["id"] in key for key in slide_keys(app, heir))
