"""When nobody knows whether a post went out, a person is asked and nothing is resent."""

import signal
from datetime import timedelta
from pathlib import Path
from threading import Thread

import pytest

from slotcast.actions import automations, backups, networks
from slotcast.context import open_context
from slotcast.sandbox import Drop, Hold, Status
from slotcast.scheduler import passes
from slotcast.schemas.automation import parse_automation
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.linkedin.support import ADA, alerts, prepare, saying, statuses, tick_at
from tests.reliability.processes import Processes, wait_for, write_functions


def lose(app, fault, *documents):
    prepare(app, *documents)
    app.sandbox.fail("linkedin.create", fault)
    tick_at(app, "11:00")
    return app.runs()[0]["id"]


def restore(app, time, monkeypatch, tmp_path):
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "restored"))
    app.ctx = open_context()
    app.at(time)
    backups.restore(app.ctx, Path("backup.zip"))
    backups.lift(app.ctx)


def questions(app):
    return app.json("linkedin", "list")["questions"]


@pytest.mark.parametrize("fault", [Drop(after=True), Status(502, after=True), Status(201, after=True, body=b"")])
def test_it_asks_once_and_blocks_approve_until_answered(app, linkedin, fault):
    run = lose(app, fault)
    for time in ("11:05", "11:45", "13:00"):
        tick_at(app, time)
    assert len(app.sandbox.calls("linkedin.create")) == 1
    assert [f"slotcast linkedin answer {run} {ADA} there" in text for text in alerts(app)] == [True]
    assert "may be out already" in app("runs", "approve", run, fails=True)
    assert "may be out already" in app("jobs", "retry", app.jobs()[0]["id"], fails=True)
    assert run in app("linkedin", "list")
    app("linkedin", "answer", run, ADA, "there")
    app.tick()
    assert statuses(app) == {ADA: "published"} and len(linkedin.posts) == 1 and not questions(app)
    assert "waits for an answer" in app("linkedin", "answer", run, ADA, "again", fails=True)


def test_again_sends_only_that_post(each_database, app, linkedin):
    run = lose(app, Drop(), saying(accounts=[ADA, "threads:@acme"]))
    app.at("15:00")
    app("linkedin", "answer", run, "@Ada-Lovelace", "again")
    app.tick()
    assert set(statuses(app).values()) == {"published"}
    assert len(linkedin.posts) == len(app.posts) == 1


def test_a_mistaken_again_adopts_the_post_that_linkedin_calls_a_duplicate(app, linkedin):
    app("linkedin", "answer", lose(app, Drop(after=True), saying(comment="First!")), ADA, "again")
    app.tick()
    (post,) = linkedin.posts
    assert app.run()["publications"][0]["platform_post_id"] == post.id and post.comments == ["First!"]


def test_another_runs_duplicate_is_a_failure(app, linkedin):
    app("post", "add", "--text", "Hello", "--account", ADA, "--at", "2027-03-01T10:59:59Z")
    app("post", "add", "--text", "Hello", "--account", ADA, "--at", "2027-03-01T11:00Z")
    tick_at(app, "10:57")
    tick_at(app, "11:00")
    assert sorted(run["status"] for run in app.runs()) == ["failed", "posted"]
    assert ["repeat of a recent post" in text for text in alerts(app)] == [True]


def test_a_dropped_post_is_never_sent(app, linkedin):
    run = lose(app, Drop())
    app("linkedin", "answer", run, ADA, "drop")
    app("runs", "approve", run, fails=True)
    tick_at(app, "11:05")
    assert not linkedin.posts and not questions(app)


def test_a_worker_that_was_taken_for_lost_records_what_it_published(app, linkedin):
    prepare(app)
    app.sandbox.fail("linkedin.create", hold := Hold(after=True))
    app.at("11:00")
    slow = Worker(app.ctx)
    (thread := Thread(target=slow.drain)).start()
    assert hold.arrived.wait(30)
    tick_at(app, "11:03")
    wait_for(lambda: questions(app))
    hold.release()
    thread.join()
    assert statuses(app) == {ADA: "published"} and not questions(app)
    assert len(app.sandbox.calls("linkedin.create")) == 1


@pytest.mark.slow
def test_a_worker_killed_while_sending_leaves_a_question(sandbox, ctx, tmp_path):
    write_functions(tmp_path, lease_seconds=1, request_timeout_seconds=2, backoff_seconds=1)
    networks.connect(ctx, "linkedin", {"token": sandbox.linkedin.token()})
    sandbox.fail("linkedin.create", hold := Hold(after=True))
    soon = clock.now() + timedelta(seconds=2)
    automations.apply(ctx, [parse_automation(saying(at=f"{soon:%H:%M:%S}"))])
    passes.run_pass(ctx)
    with Processes(tmp_path) as start:
        doomed = start("worker", "--watch")
        assert hold.arrived.wait(60)
        doomed.stop(signal.SIGKILL)
        start("worker", "--watch")
        wait_for(lambda: networks.overview(ctx).questions)
    assert len(sandbox.calls("linkedin.create")) == 1


@pytest.mark.parametrize("backup_at", ["10:10", "10:45"], ids=["before its run", "while held"])
def test_a_restore_never_repeats_a_slot_since_the_backup(no_postfast, app, linkedin, monkeypatch, tmp_path, backup_at):
    app.at("10:00")
    app.apply(saying(), saying("Later", id="later", at="11:10"))
    tick_at(app, backup_at)
    backups.back_up(app.ctx, Path("backup.zip"))
    tick_at(app, "11:00")
    restore(app, "11:04", monkeypatch, tmp_path)
    app.tick()
    assert [each["text"] for each in questions(app)] == ["Hello"]
    tick_at(app, "11:10")
    assert [call.json["commentary"] for call in app.sandbox.calls("linkedin.create")] == ["Hello", "Later"]
    app.ctx.db.close()


def test_a_restore_asks_about_a_post_that_could_have_gone_out_early(no_postfast, app, linkedin, monkeypatch, tmp_path):
    for day in ("02", "20"):  # one is held already, and the other is still to be prepared
        app("post", "add", "--text", f"Day {day}", "--account", ADA, "--at", f"2027-03-{day}T09:00Z")
    app.tick()
    backups.back_up(app.ctx, Path("backup.zip"))
    near, far = app.runs()
    app("post", "publish", near["id"])
    app.tick()
    restore(app, "12:00", monkeypatch, tmp_path)
    assert [each["text"] for each in questions(app)] == ["Day 02"]
    for day in (1, 13):
        tick_at(app, "09:00", day)
    app("linkedin", "answer", far["id"], ADA, "again")
    app.tick()
    assert [post.content for post in linkedin.posts] == ["Day 02"]
    tick_at(app, "09:00", 19)
    assert [post.content for post in linkedin.posts] == ["Day 02", "Day 20"]
    app.ctx.db.close()


def test_a_restore_does_not_offer_a_missed_slots_script_again(no_postfast, app, linkedin, monkeypatch, tmp_path):
    app.at("10:00")
    app.apply(saying())
    backups.back_up(app.ctx, Path("backup.zip"))
    tick_at(app, "11:00")
    restore(app, "15:00", monkeypatch, tmp_path)
    app.tick()
    tick_at(app, "11:00", day=1)
    assert [post.content for post in linkedin.posts] == ["Hello", "The next one"]
    app.ctx.db.close()
