"""An account's own cap and ramp, as the calendar foretells them and as the worker keeps them."""

from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from slotcast.support import clock
from slotcast.views import calendar
from slotcast.worker.duties import warn_of_shortages
from tests.support import automation, moment

A, B = "threads:@acme", "threads:@beta"
THREE = "11:00", "14:00", "17:00"


@pytest.fixture(autouse=True)
def beta(sandbox):
    sandbox.postfast.add_account("threads", "beta")


def entries(app, day=0, days=1, **which):
    start = moment("00:00", day)
    return calendar.entries(app.ctx, start, start + timedelta(days=days), calendar.Filter(**which), 1000)


def states(app, day=0, **which):
    return [entry.state for entry in entries(app, day, **which)]


def sent(app, name=A):
    id_ = app.sandbox.postfast.account(name).id
    return sorted(post.scheduled_at for post in app.posts if post.account.id == id_)


def serve(app, days):
    """Wake ten minutes before each slot, whether or not it is left out."""
    for at in sorted({entry.scheduled_for for entry in entries(app, days=days)}):
        app.traveller.move_to(max(at - timedelta(minutes=10), clock.now()))
        app.tick()


def test_a_slot_that_is_left_out_costs_nothing_and_alerts_nobody(app):
    app.apply(automation(*THREE, content={"topic": "Sleep"}))
    app("account", "set", A, "--daily-cap", 1)
    assert states(app) == ["planned", "left_out", "left_out"]
    assert "cap of 1 post" in entries(app)[1].reason
    assert app("slots", "tips", "--to", "2027-03-02").count("cap of 1 post") == 2
    app.tick()
    calls = len(app.sandbox.openrouter.requests)
    serve(app, 1)
    assert states(app)[1:] == ["left_out", "left_out"]
    assert (sent(app), len(app.sandbox.openrouter.requests), app.messages) == ([moment("11:00")], calls, [])
    assert "left out" in app("why", app.runs()[-1]["id"])


def test_a_ramp_rises_to_every_slot_and_its_gaps_use_no_script(app):
    app.apply(automation(*THREE))
    app("account", "set", A, "--ramp", 4)
    foretold = [states(app, day).count("planned") for day in range(7)]
    assert foretold == [1, 1, 2, 2, 3, 3, 0]  # twelve scripts
    app.at("10:41", 2)
    assert "Changed 0" in app("account", "set", A, "--ramp", 4)
    app("account", "set", A, "--restart-ramp")
    assert states(app, 2).count("planned") == 1
    app("account", "set", A, "--no-ramp")
    assert states(app, 2).count("planned") == 3


def test_what_goes_out_is_what_was_foretold_across_automations_and_local_days(app, each_database):
    sydney = {"timezone": "Australia/Sydney", "jitter_minutes": 20}
    app.apply(
        automation("09:00", "19:00", accounts=[A, B], per_account=True, schedule=sydney, recycle_after_days=0),
        automation("02:00", id="zen", accounts=[A, B], content={"topic": "Calm"}),
    )
    app("account", "set", A, "--daily-cap", 2)
    app("account", "set", B, "--ramp", 2)
    app("post", "add", "--account", A, "--text", "By hand", "--at", "2027-03-02T11:00Z")
    foretold = {name: entries(app, days=3, account=name) for name in (A, B)}
    serve(app, 3)
    for name, daily in {A: [2, 2, 1], B: [2, 3, 1]}.items():
        assert sent(app, name) == [each.scheduled_for for each in foretold[name] if each.state != "left_out"]
        assert (
            list(Counter(at.astimezone(ZoneInfo("Australia/Sydney")).day for at in sent(app, name)).values()) == daily
        )


@pytest.mark.parametrize("per_account", [False, True])
def test_a_new_cap_withdraws_posts_at_once_and_lifting_it_makes_them(app, per_account):
    app.apply(automation("11:00", "11:05", accounts=[A, B], per_account=per_account))
    app.tick()
    both = [moment("11:00"), moment("11:05")]
    assert "Withdrew" in app("account", "set", A, "--daily-cap", 1)
    assert (sent(app), sent(app, B)) == (both[:1], both)
    assert states(app, account=A) == ["scheduled", "left_out"]
    app("account", "set", B, "--daily-cap", 1)
    assert sent(app, B) == both[:1]
    app("account", "set", A, B, "--no-daily-cap")
    app.tick()
    assert sent(app) == sent(app, B) == both


def test_slots_give_way_to_a_persons_post_but_not_to_a_draft(app):
    app.apply(automation("11:00"))
    app("account", "set", A, "--daily-cap", 1)
    app.tick()
    add = "post", "add", "--account", A, "--at", "2027-03-01T15:00Z", "--text"
    draft = app.json(*add, "Mine", "--draft")["id"]
    assert sent(app) == [moment("11:00")]
    assert "is full" in app(*add, "Another", fails=True)
    app("runs", "approve", draft)
    assert moment("11:00") not in sent(app)
    app("post", "cancel", draft)
    app.tick()
    assert sent(app) == [moment("11:00")]


def test_a_post_that_is_out_counts_after_its_automation_is_gone(app):
    app.apply(automation("11:00"))
    app("account", "set", A, "--daily-cap", 1)
    app.run_until("11:10")
    app("automation", "delete", "tips")
    app.apply(automation("15:00", id="renamed"))
    assert states(app, automation="renamed") == ["left_out"]


def test_a_skipped_slot_passes_its_room_on(app):
    app.apply(automation("11:00", "11:05"))
    app("account", "set", A, "--daily-cap", 1)
    app.tick()
    app("runs", "skip", entries(app)[0].run_id)
    app.tick()
    assert sent(app) == [moment("11:05")]


def test_scripts_that_last_under_a_cap_are_not_said_to_run_out(app):
    app("account", "set", A, "--daily-cap", 1)
    said = app.apply(automation(*THREE)) + app("why", "tips")
    app.at("10:40", 1)
    warn_of_shortages(app.ctx)
    assert "running out" not in said + app("alerts")
    app("account", "set", A, "--no-daily-cap")
    assert "running out" in app("why", "tips")


def test_a_planned_week_reserves_no_script_for_what_is_left_out(app):
    app.apply(automation(*THREE))
    app("account", "set", A, "--daily-cap", 1)
    assert "Planned 7 posts" in app("plan", "tips")


def test_queued_posts_move_to_the_slots_that_have_room(app):
    app.at("08:00")
    app.apply(automation(*THREE, content={"queue": {}}), automation("10:55", id="early"))
    for text in "abc":
        app("post", "add", "--next-slot", "tips", "--text", text)
    app("account", "set", A, "--daily-cap", 2)
    app.tick()
    assert states(app) == ["left_out", "scheduled", "scheduled", "left_out"]
    assert states(app, 1) == ["planned", "scheduled", "free", "left_out"]
    app("account", "set", A, "--no-daily-cap")
    app.tick()
    assert sent(app) == list(map(moment, THREE))


def test_late_approvals_share_the_room_of_the_day_on_which_they_go_out(each_database, app):
    app.apply(automation("11:00", "14:00", posting_mode="review"))
    serve(app, 1)
    first, second = (run["id"] for run in app.runs())
    app.at("08:00", day=1)
    app("account", "set", A, "--daily-cap", 1)
    app("runs", "approve", first)
    assert "cap of 1" in app("runs", "approve", second, fails=True)
    app.tick()
    assert "cap of 1" in app("runs", "approve", second, fails=True)
    assert len(sent(app)) == 1 and states(app, 1)[-2:] == ["left_out", "left_out"]
    app.at("08:00", day=2)
    app("runs", "approve", second)
    app.tick()
    assert len(sent(app)) == 2


def test_a_shared_post_that_is_approved_late_leaves_out_the_account_that_is_full(app):
    app.apply(automation("11:00", "14:00", posting_mode="review", accounts=[A, B]))
    app("account", "set", A, "--daily-cap", 1)
    for made, approved in ("10:40", "10:45"), ("13:50", "14:10"):
        app.at(made)
        app.tick()
        app.at(approved)
        app("runs", "approve", *(run["id"] for run in app.runs() if run["status"] == "ready_for_review"))
        app.tick()
    assert (len(sent(app, A)), len(sent(app, B))) == (1, 2)


def test_posts_that_a_person_timed_outlast_a_lower_cap_with_a_word(app):
    for hour in (15, 16):
        app("post", "add", "--account", A, "--text", f"At {hour}", "--at", f"2027-03-01T{hour}:00Z")
    assert "still go out" in app("account", "set", A, "--daily-cap", 1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([B, "threads:@acmee", "--daily-cap", 1], "Did you mean threads:@acme"),
        ([A, "tiktok:@acme", "--daily-cap", 99], "TikTok allows"),
        ([A, "--group", "two words"], "cannot name a group"),
        ([A, "--leave-group", "de"], "no account is in group:de"),
        ([A, "--restart-ramp"], "has no ramp"),
        ([A, "--ramp", 3, "--no-ramp"], "not both"),
        ([A], "nothing to change"),
    ],
)
def test_a_faulty_change_saves_nothing(app, arguments, said):
    assert said in app("account", "set", *arguments, fails=True)
    assert not any(each["own_daily_cap"] or each["groups"] for each in app.json("account", "list"))
