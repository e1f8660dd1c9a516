"""The pass: what it enqueues, and what it does about time that went by without it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import delete, update

from slotcast.scheduler import passes
from slotcast.store.tables import automations, jobs
from slotcast.support import clock
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("each_database")


def test_it_enqueues_two_cadences_ahead_with_the_exact_start(app):
    app.at("10:19")
    app.apply(automation())
    assert passes.run_pass(app.ctx)["enqueued"] == 0
    app.at("10:21")
    assert passes.run_pass(app.ctx)["enqueued"] == 1
    assert app.jobs()[0]["available_at"] == "2027-03-01T10:30:00.000Z"
    assert "0 completed" in app("worker")


def test_functions_toml_in_the_working_folder_overrides_key_by_key(app):
    Path("functions.toml").write_text(
        '[functions.automation-scheduler]\ncron = "*/30 * * * *"\n[functions.job-worker]\nmax_attempts = 7\n'
    )
    app.at("09:40")
    app.apply(automation())
    app("scheduler")
    assert app.jobs()[0]["max_attempts"] == 7


@pytest.mark.parametrize("changes", [{"status": "paused"}, {"schedule": {"paused": True}}])
def test_it_reads_only_live_automations(app, changes):
    app.apply(automation(**changes))
    assert passes.run_pass(app.ctx)["automations"] == 0


def test_saving_never_fires_a_slot_already_past(app):
    app.at("11:03")
    app.apply(automation())
    app.tick()
    assert app.runs() == []


def test_saving_first_settles_what_was_due_under_the_old_schedule(app):
    app.apply(automation())
    app.at("11:03")
    app.apply(automation(name="Renamed"))
    app.tick()
    assert len(app.posts) == 1


@pytest.mark.parametrize("automation_id", "abcdef")
def test_a_wider_jitter_does_not_lose_a_pending_slot(app, automation_id):
    app.at("10:59")
    app.apply(automation(id=automation_id))
    app.apply(automation(id=automation_id, schedule={"jitter_minutes": 30}))
    passes.run_pass(app.ctx)
    assert len(app.jobs()) == 1


@pytest.mark.slow
def test_a_pass_every_minute_for_a_week_with_jitter_edited_midway_gives_seven_posts(app):
    app.at("00:00")
    app.apply(automation(schedule={"jitter_minutes": 15}))
    for minute in range(7 * 24 * 60):
        app.traveller.move_to(moment("00:00") + timedelta(minutes=minute))
        if minute == 3 * 24 * 60 + 10 * 60 + 50:
            app.apply(automation(schedule={"jitter_minutes": 40}))
        # Away from the slot a pass finds nothing due; every tenth is enough to show that.
        if 9 <= clock.now().hour < 12 or minute % 10 == 0:
            passes.run_pass(app.ctx)
        if clock.now().hour in (10, 11) and minute % 20 == 0:
            app.tick()
    assert [time.day for time in app.times] == list(range(1, 8))
    assert [clock.iso(time) for time in app.times] == [run["scheduled_for"] for run in app.runs()]


def test_a_slot_that_passed_during_a_pause_waits_for_tomorrow(app):
    app.apply(automation("17:00"))
    app.at("16:00")
    app("automation", "pause", "tips")
    app.at("18:00")
    app("automation", "resume", "tips")
    app.tick()
    assert app.runs() == []
    app.at("16:40", 1)
    app.tick()
    assert app.times == [moment("17:00", 1)]


def test_three_days_down_gives_nine_missed_one_alert_and_no_burst(app):
    app.at("06:00")
    app.apply(automation("09:00", "13:00", "18:00", recycle_after_days=1))
    app.tick()
    app.at("06:00", 3)
    app.tick()
    app.tick()
    (alert,) = app.messages
    assert [run["status"] for run in app.runs()] == ["missed"] * 9
    assert (app.posts, app.jobs()) == ([], []) and "Missed 9 slots" in alert

    app("runs", "approve", app.runs()[-1]["id"])
    app.tick()
    assert len(app.posts) == 1


@pytest.mark.parametrize(("time", "status"), [("11:09", "accepted"), ("11:11", "missed")])
def test_the_lookback_is_ten_minutes(app, time, status):
    app.apply(automation())
    app.at(time)
    passes.run_pass(app.ctx)
    assert app.run()["status"] == status


def test_one_broken_automation_does_not_stop_the_pass(app):
    app.apply(automation(id="broken"), automation())
    with app.ctx.db.connect() as conn:
        conn.execute(update(automations).where(automations.c.id == "broken").values(timetable="Mars/Base|0|0|0|"))
    app.tick()
    app.tick()
    (alert,) = app.messages
    assert len(app.posts) == 1 and "broken" in alert


def test_the_run_guards_a_slot_whose_job_is_gone(app):
    app.apply(automation())
    app.tick()
    with app.ctx.db.connect() as conn:
        conn.execute(delete(jobs))
    app.apply(automation(name="Renamed"))
    assert passes.run_pass(app.ctx)["enqueued"] == 0


def test_schedulers_that_run_together_enqueue_each_slot_once(app, monkeypatch):
    monkeypatch.setattr(passes, "PAGE", 7)
    app.apply(*(automation(id=f"a{number}", posting_mode="manual", accounts=[]) for number in range(60)))
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: passes.run_pass(app.ctx)["enqueued"], range(4)))
    assert sum(counts) == len(app.jobs()) == len(app.runs()) == 60


def test_a_pass_out_of_time_leaves_the_rest_to_the_next(app, monkeypatch):
    monkeypatch.setattr(passes, "PAGE", 2)
    app.apply(*(automation(id=f"tips-{number}", accounts=[], posting_mode="manual") for number in range(9)))
    first = passes.run_pass(app.ctx, seconds=1e-9)
    assert first["enqueued"] == 2 and "out of time" in passes.summary(first)
    assert passes.run_pass(app.ctx)["enqueued"] == 7
    assert len(app.runs()) == len(app.jobs()) == 9


def test_a_cron_that_rests_overnight_plans_the_evening_before_it_stops(app):
    Path("functions.toml").write_text('[functions.automation-scheduler]\ncron = "*/5 9-17 * * *"\n')
    app.at("17:55")
    app.apply(automation("20:00"))
    app("scheduler")
    app.at("19:30")
    app("worker")
    assert app.times == [moment("20:00")]


@pytest.mark.parametrize("cron", ["*/5 * * * 1-5", "* * 1-30 * *", "*/5 * * 1-11 *", "0 9 29 2 *"])
def test_a_cron_that_leaves_out_a_day_is_refused(app, cron):
    Path("functions.toml").write_text(f'[functions.automation-scheduler]\ncron = "{cron}"\n')
    assert "at least once a day" in app("scheduler", fails=True)
