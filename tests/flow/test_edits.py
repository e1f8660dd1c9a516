"""Changes take effect at once, and never duplicate or lose a post."""

from datetime import timedelta

import pytest

from slotcast.actions import automations
from slotcast.runs import planning
from slotcast.sandbox import Hold, Status
from slotcast.store.tables import accounts
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("each_database")
TWO = ["threads:@acme", "x:@acme"]


def creates(app):
    return len(app.sandbox.calls("postfast.create"))


def hand_over(app, *times, **changes):
    app.apply(automation(*times, **changes))
    app.tick()
    assert app.posts


@pytest.mark.parametrize(
    "command",
    [("automation", "pause", "tips"), ("automation", "delete", "tips"), ("pause-all",), ("runs", "skip", "tips")],
)
def test_stopping_withdraws_before_the_command_returns(app, command):
    hand_over(app)
    assert "Withdrew the post to threads:@acme" in app(*command)
    assert app.posts == []
    app.run_until("10:46")
    assert app.posts == [] and app.messages == []
    assert app.run()["status"] in {"cancelled", "skipped"}


@pytest.mark.parametrize(
    ("stop", "undo"),
    [
        (("automation", "pause", "tips"), ("automation", "resume", "tips")),
        (("pause-all",), ("resume-all",)),
        (("account", "pause", "threads:@acme"), ("account", "resume", "threads:@acme")),
        (("automation", "delete", "tips"), ("automation", "apply", "automations.json")),
    ],
)
def test_stopping_and_undoing_before_the_slot_gives_one_post(app, stop, undo):
    hand_over(app)
    text = app.posts[0].content
    app(*stop)
    app.tick()
    assert app.posts == []
    app(*undo)
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [(text, moment("11:00"))]


def test_resuming_never_reopens_a_skipped_slot(app):
    hand_over(app)
    app("runs", "skip", app.run()["id"])
    app("automation", "pause", "tips")
    app("automation", "resume", "tips")
    app.tick()
    assert app.posts == []


def test_a_slot_can_be_skipped_days_ahead(app):
    app.apply(automation())
    app("runs", "skip", "tips", "--at", "2027-03-02T11:00")
    assert "no slot" in app("runs", "skip", "tips", "--at", "2027-03-02T11:05", fails=True)
    for day in range(3):
        app.at("10:41", day)
        app.tick()
    assert app.times == [moment("11:00"), moment("11:00", 2)]


def test_resume_all_leaves_a_paused_automation_paused(app):
    app.apply(automation(), automation(id="other", status="paused"))
    app("pause-all")
    assert "resume-all" in app.apply(automation(id="third"))
    app.tick()
    assert app.posts == []
    app("resume-all")
    assert {each["id"] for each in app.json("automation", "list") if each["live"]} == {"tips", "third"}


def test_pausing_one_account_leaves_the_other_alone(app):
    hand_over(app, accounts=TWO)
    kept = next(post.id for post in app.posts if post.platform == "threads")
    assert "No automation" in app("account", "pause", "x:@acne", fails=True)
    app("account", "pause", "x:@ACME")
    assert [post.id for post in app.posts] == [kept]
    app.at("10:40", 1)
    app.tick()
    assert {post.platform for post in app.posts} == {"threads"}
    app("account", "resume", "x:@acme")
    app.tick()
    assert [post.scheduled_at for post in app.posts if post.platform == "x"] == [moment("11:00", 1)]


def test_a_handed_over_slot_that_is_moved_posts_once_at_the_new_time(app):
    hand_over(app)
    text = app.posts[0].content
    app.apply(automation("15:00"))
    assert app.posts == []
    app.at("14:40")
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [(text, moment("15:00"))]


@pytest.mark.parametrize(
    "edits",
    [
        [automation("15:00")],
        [automation("16:00"), automation("15:00")],
        [automation("09:00"), automation("15:00")],
        [automation("10:00", schedule={"timezone": "America/New_York"})],
    ],
)
def test_a_post_that_is_out_counts_against_its_day(app, edits):
    hand_over(app)
    app.at("11:05")
    for edit in edits:
        app.apply(edit)
    for day in (0, 1):
        app.at("14:40", day)
        app.tick()
    assert app.times == [moment("11:00"), moment("15:00", 1)]


def test_the_days_other_rows_survive_a_move_and_a_new_row_posts(app):
    hand_over(app, "11:00", "19:00")
    app.at("11:05")
    app.apply(automation("15:00", "19:00"))
    app.apply(automation("15:00", "19:00", "21:00"))
    for time in ("14:40", "18:40", "20:40"):
        app.at(time)
        app.tick()
    assert app.times == [moment("11:00"), moment("19:00"), moment("21:00")]


def test_restoring_the_old_row_beside_the_new_one_posts_both(app):
    hand_over(app)
    app.at("11:05")
    app.apply(automation("15:00"))
    app.apply(automation("11:00", "15:00"))
    app.at("14:40")
    app.tick()
    assert app.times == [moment("11:00"), moment("15:00")]


@pytest.mark.parametrize(
    "edit",
    [
        automation(name="Renamed"),
        automation(schedule={"jitter_minutes": 15}),
        automation("11:00", "19:00"),
        automation(generation_lead_minutes=60),
        automation(content={"scripts": [{"posts": ["A new one"]}, *automation()["content"]["scripts"]]}),
    ],
)
def test_an_edit_that_does_not_affect_a_slot_leaves_its_post_alone(app, edit):
    hand_over(app)
    app.apply(edit)
    app.run_until("10:44")
    assert (app.times, creates(app)) == ([moment("11:00")], 1)


def test_a_corrected_price_replaces_the_post_that_was_handed_over(app):
    def priced(price):
        return {"scripts": [{"posts": [f"The annual plan costs ${price} until Friday"]}]}

    hand_over(app, content=priced(49))
    app.apply(automation(content=priced(59)))
    assert app.posts == []
    app.run_until("11:04")
    assert [(post.content, post.status) for post in app.posts] == [(priced(59)["scripts"][0]["posts"][0], "PUBLISHED")]


def test_an_approval_holds_for_the_version_that_was_seen(app):
    def reviewed(price):
        return automation(posting_mode="review", content={"scripts": [{"posts": [f"The plan costs ${price} a year"]}]})

    app.apply(reviewed(49))
    app.tick()
    seen = app.json("runs", "show", app.run()["id"])
    app("runs", "approve", seen["id"], "--version", seen["version"])
    app.tick()
    app.apply(reviewed(59))
    app.tick()
    assert (app.posts, app.run()["status"]) == ([], "ready_for_review")
    app("runs", "regenerate", seen["id"])
    app.tick()
    assert app.json("runs", "show", seen["id"])["posts"] == ["The plan costs $59 a year"]
    assert "changed since" in app("runs", "approve", seen["id"], "--version", seen["version"], fails=True)


def test_an_approval_survives_a_pause(app):
    app.apply(automation(posting_mode="review"))
    app.tick()
    app("runs", "approve", app.run()["id"])
    app.tick()
    app("automation", "pause", "tips")
    assert app.posts == []
    app("automation", "resume", "tips")
    app.tick()
    assert app.times == [moment("11:00")]


def test_removing_and_adding_accounts_touches_only_those(app):
    hand_over(app, accounts=TWO)
    kept = next(post.id for post in app.posts if post.platform == "threads")
    app.apply(automation(accounts=["threads:@acme", "bluesky:@acme"]))
    assert [post.id for post in app.posts] == [kept]
    app.tick()
    assert sorted(post.platform for post in app.posts) == ["bluesky", "threads"]
    assert creates(app) == 3


def test_leaving_auto_mode_withdraws_and_asks_for_review(app):
    hand_over(app)
    app.apply(automation(posting_mode="review"))
    assert app.posts == []
    app.tick()
    assert (app.posts, app.run()["status"]) == ([], "ready_for_review")


def test_switching_per_account_serves_each_account_once(app):
    hand_over(app, accounts=TWO)
    app.apply(automation(accounts=TWO, per_account=True))
    app.tick()
    assert sorted(post.platform for post in app.posts) == ["threads", "x"]


def test_switching_per_account_after_a_jittered_post_went_out_repeats_nothing(app):
    jittered = {"accounts": TWO, "schedule": {"jitter_minutes": 15}}
    app.at("10:00")
    app.apply(automation(per_account=True, **jittered))
    app.run_until("10:44", every=timedelta(minutes=11))
    app.traveller.move_to(app.times[0] + timedelta(seconds=1))
    app.apply(automation(**jittered))
    app.run_until("11:20", every=timedelta(minutes=4))
    platforms = [post.platform for post in app.posts]
    assert platforms and len(platforms) == len(set(platforms))


@pytest.mark.parametrize("stored_first", [False, True])
def test_a_pause_in_the_middle_of_a_send_leaves_no_post(app, stored_first):
    app.apply(automation())
    app.sandbox.fail("postfast.create", Hold(after=stored_first, callback=lambda: automations.pause(app.ctx, ["tips"])))
    app.tick()
    assert (creates(app), app.posts, app.run()["status"]) == (1, [], "cancelled")


def test_a_withdrawal_that_postfast_cannot_take_is_finished_by_the_worker(app):
    hand_over(app)
    app.sandbox.fail("postfast.delete", 503, times=2)
    assert "Could not withdraw" in app("automation", "pause", "tips")
    for command in (("why", app.run()["id"]), ("why", "tips"), ("runs", "list")):
        assert "still at postfast" in app(*command).lower()
    app.run_until("10:46")
    (alert,) = app.messages
    assert app.posts == [] and "could not be withdrawn" in alert


def test_pausing_after_the_post_went_out_says_so_and_deletes_nothing(app):
    hand_over(app)
    app.at("11:00:10")
    assert "Too late" in app("automation", "pause", "tips")
    assert [post.status for post in app.posts] == ["PUBLISHED"]
    assert app.run()["status"] == "posted"


def test_a_move_whose_withdrawal_came_too_late_gives_no_second_post(app):
    hand_over(app)
    app.sandbox.fail("postfast.list", 503, times=None)
    app.apply(automation("15:00"))
    app.at("11:05")
    app.sandbox.clear()
    for time, day in (("11:05", 0), ("14:40", 0), ("14:40", 1)):
        app.at(time, day)
        app.tick()
    assert app.times == [moment("11:00"), moment("15:00", 1)]
    assert len({post.content for post in app.posts}) == 2
    assert "Too late" in app.messages[0]


def test_a_pause_by_command_outlasts_any_file_and_a_file_without_status_changes_none(app):
    silent = {key: value for key, value in automation().items() if key != "status"}
    app.apply(automation())
    assert "unchanged: live" in app.apply(silent)
    app("automation", "pause", "tips")
    assert "stays paused" in app.apply(automation(name="Renamed"))
    app.tick()
    assert app.posts == []


@pytest.mark.parametrize("fault", [503, Status(200, body=b"<html>")])
def test_a_withdrawal_is_tried_more_often_as_its_post_nears(app, fault):
    hand_over(app)
    app.sandbox.fail("postfast.delete", fault, times=None)
    app.at("10:55")
    app("automation", "pause", "tips")
    app.run_until("10:59:30", every=timedelta(seconds=10))
    app.sandbox.clear()
    app.run_until("10:59:55", every=timedelta(seconds=5))
    assert app.posts == []


@pytest.mark.parametrize("edit", [automation("11:00:30", accounts=TWO), automation(accounts=TWO, per_account=True)])
@pytest.mark.parametrize("recovers", ["10:50", "11:02"])
def test_a_replacement_waits_until_the_post_that_it_replaces_is_gone(app, edit, recovers):
    hand_over(app, accounts=TWO)
    app.sandbox.fail("postfast.delete", 503, times=None)
    app.apply(edit)
    app.run_until(recovers)
    assert creates(app) == 2
    app.sandbox.clear()
    app.run_until("11:10")
    assert sorted((post.platform, post.status) for post in app.posts) == [("threads", "PUBLISHED"), ("x", "PUBLISHED")]


@pytest.mark.parametrize("edit", [automation(accounts=TWO[:1]), automation(accounts=TWO, posting_mode="review")])
def test_an_edit_stops_a_late_post_whose_sibling_is_already_out(app, edit):
    app.sandbox.postfast.disconnect("x:@acme")
    hand_over(app, accounts=TWO)
    app.at("11:05")
    app.sandbox.postfast.reconnect("x:@acme")
    app("jobs", "retry", app.jobs()[0]["id"])
    app.tick()
    assert len(app.posts) == 2
    app.apply(edit)
    app.run_until("11:12")
    assert [post.platform for post in app.posts] == ["threads"]


def test_a_slot_that_passes_while_an_edit_is_being_saved_is_not_lost(app, monkeypatch):
    def slow(*arguments):
        plan(*arguments)
        app.at("11:00:01")

    app.apply(automation())
    app.at("10:59:59")
    plan = planning.plan
    with monkeypatch.context() as patched:
        patched.setattr(planning, "plan", slow)
        app.apply(automation(name="Renamed"))
    app.tick()
    assert len(app.posts) == 1


def test_pausing_an_account_whose_id_is_not_on_record_still_withdraws_its_post(app):
    hand_over(app, accounts=TWO)
    with app.ctx.db.connect() as conn:  # as when a worker first lists the accounts during the command
        conn.execute(accounts.delete())
    assert "Withdrew the post to x:@acme" in app("account", "pause", "x:@acme")
    assert [post.platform for post in app.posts] == ["threads"]
