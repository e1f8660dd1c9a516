"""Workers that are killed, frozen, stopped and stuck."""

import signal
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import select, update

from slotcast.jobs import queue
from slotcast.runs import work
from slotcast.sandbox import Hold
from slotcast.store.tables import events, jobs, runs
from slotcast.support import clock
from tests.postgres import free_port
from tests.reliability import patches
from tests.reliability.processes import wait_for, write_functions
from tests.reliability.support import ahead, all_posted, creates, due_at, enqueue

pytestmark = pytest.mark.usefixtures("on_postgres")


def hold(live, route, **options):
    live.sandbox.fail(route, held := Hold(**options))
    return held


def table(live, *columns):
    with live.ctx.db.connect() as conn:
        return conn.execute(select(*columns)).all()


def test_a_worker_killed_mid_render_is_replaced_before_the_slot(live, start, tmp_path):
    write_functions(tmp_path, lease_seconds=1)
    enqueue(live, due_at(slot := ahead(), kind="slideshow"))
    victim = start("worker", "--concurrency", 1, patches=[partial(patches.signal_mid_render, signal.SIGKILL)])
    assert (victim.wait(), live.run()["status"]) == (-signal.SIGKILL, "generating")
    write_functions(tmp_path)
    start("worker", "--watch")
    wait_for(lambda: all_posted(live))
    assert (live.times, live.jobs()[0]["attempts"], live.messages) == ([slot], 2, [])


def test_a_worker_frozen_past_its_lease_has_its_writes_refused(live, start, tmp_path):
    write_functions(tmp_path, lease_seconds=1)
    enqueue(live, due_at(slot := ahead(), kind="slideshow"))
    frozen = start("worker", "--concurrency", 1, patches=[partial(patches.signal_mid_render, signal.SIGSTOP)])
    wait_for(Path("rendering").exists)
    write_functions(tmp_path)
    other = start("worker", "--watch")
    wait_for(lambda: all_posted(live))
    other.stop()
    before = table(live, runs), table(live, events)
    frozen.send(signal.SIGCONT)
    assert frozen.wait() == 0 and "1 taken back" in frozen.output
    assert ((table(live, runs), table(live, events)), live.times, creates(live)) == (before, [slot], 1)


@pytest.mark.parametrize("stored_first", [False, True])
def test_a_worker_frozen_mid_request_leaves_one_post(live, start, tmp_path, stored_first):
    write_functions(tmp_path, lease_seconds=1, request_timeout_seconds=300, listing_delay_minutes=0.002)
    enqueue(live, due_at(slot := ahead()))
    held = hold(live, "postfast.create", after=stored_first)
    frozen = start("worker", "--concurrency", 1)
    wait_for(held.arrived.is_set)
    frozen.send(signal.SIGSTOP)
    write_functions(tmp_path, backoff_seconds=0.2)
    other = start("worker", "--watch")
    wait_for(lambda: all_posted(live))
    other.stop()
    held.release()
    frozen.send(signal.SIGCONT)
    assert frozen.wait() == 0 and "1 taken back" in frozen.output
    assert (live.times, creates(live)) == ([slot], 1 if stored_first else 2)
    assert live.run()["publications"][0]["post_id"] == live.posts[0].id


def test_locks_held_by_a_frozen_process_stall_no_workers_loop(live, start, tmp_path):
    write_functions(tmp_path, lease_seconds=2, request_timeout_seconds=300)
    enqueue(live, due_at(ahead(), id="checked"))
    assert start("worker").wait() == 0
    checked = live.run()["id"]
    with live.ctx.db.transaction() as conn:
        queue.enqueue(conn, [work.follow_up_job("default", checked)], 3)
    held = hold(live, "postfast.create")
    enqueue(live, due_at(ahead(), id="held"))
    start("worker", "--watch")
    wait_for(held.arrived.is_set)

    with live.ctx.db.transaction() as frozen:  # to the server, the same as a process stopped inside a transaction
        frozen.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        expiry = max(job.leased_until for job in frozen.execute(select(jobs).with_for_update()) if job.leased_until)
        with live.ctx.db.connect() as conn:
            conn.execute(update(runs).where(runs.c.id == checked).values(check_at=clock.now()))
        wait_for(lambda: clock.now() > expiry)  # by now the loop has met both locked rows
        enqueue(live, due_at(ahead(), id="new"))
        wait_for(lambda: len(live.posts) == 2)
    held.release()
    wait_for(lambda: all_posted(live, 3))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("together", [True, False], ids=["dev", "watch"])
def test_a_process_that_stays_up_wakes_for_an_edit_and_at_the_due_time(live, start, together, number):
    running = (
        [start("dev", "--port", free_port())]
        if together
        else [start("scheduler", "--watch"), start("worker", "--watch")]
    )
    live.apply(due_at(ahead(), id="first"))
    wait_for(lambda: live.posts)
    # Both waits end well before the two minutes after which cron would have come by.
    slot = ahead(minutes=30, seconds=2)
    live.apply(due_at(slot, id="second"))
    wait_for(lambda: all_posted(live, 2))
    assert live.sandbox.calls("postfast.create")[1].at >= slot - timedelta(minutes=30)
    for process in running:
        assert process.stop(number) == 0 and "Traceback" not in process.output


def test_sigterm_lets_a_job_finish(live, start):
    enqueue(live, due_at(ahead()))
    held = hold(live, "postfast.create")
    worker = start("worker", "--watch", patches=[partial(patches.grace, 60)])
    wait_for(held.arrived.is_set)
    worker.send(signal.SIGTERM)
    held.release()
    assert worker.wait() == 0
    assert ([(job["status"], job["attempts"]) for job in live.jobs()], len(live.posts)) == ([("completed", 1)], 1)


@pytest.mark.parametrize("cause", ["SIGTERM", "its time is up"])
def test_a_job_that_cannot_be_finished_is_released_with_its_attempt(live, start, tmp_path, cause):
    write_functions(tmp_path, timeout_seconds=900 if cause == "SIGTERM" else 8)  # it must claim in the first half
    enqueue(live, due_at(slot := ahead()))
    live.sandbox.fail("postfast.accounts", held := Hold(), times=None)
    worker = start("worker", patches=[partial(patches.grace, 0.2)])
    if cause == "SIGTERM":
        wait_for(lambda: live.run()["status"] == "generating")
        worker.send(signal.SIGTERM)
    assert worker.wait() == 0 and "1 waiting" in worker.output
    assert [(job["status"], job["attempts"]) for job in live.jobs()] == [("queued", 0)]
    held.release()
    write_functions(tmp_path)
    assert (start("worker").wait(), live.times) == (0, [slot])


def test_a_job_that_kills_its_worker_dies_with_one_alert_and_spares_its_neighbours(live, start):
    enqueue(live, *(due_at(ahead(minutes=15 + number), id=f"tips{number}") for number in range(3)))
    (culprit,) = [job["id"] for job in live.jobs() if job["payload"]["automationId"] == "tips0"]

    def next_worker():
        with live.ctx.db.connect() as conn:  # saves waiting for the leases to run out
            conn.execute(update(jobs).where(jobs.c.status == "processing").values(leased_until=clock.now()))
        return start("worker", "--watch", patches=[partial(patches.poison, culprit)])

    assert [next_worker().wait() for _ in range(3)] == [-signal.SIGKILL] * 3
    last = next_worker()
    wait_for(lambda: live.messages and {job["status"] for job in live.jobs("")} <= {"dead", "completed"})
    assert last.stop() == 0
    assert {run["automation_id"]: run["status"] for run in live.runs()} == {
        "tips0": "failed",
        "tips1": "posted",
        "tips2": "posted",
    }
    (alert,) = live.messages
    assert "tips0" in alert and "died on every attempt" in alert


def test_a_job_that_hangs_is_stopped_at_its_timeout_and_tried_again(live, start, tmp_path):
    write_functions(tmp_path, job_timeout_seconds=1)
    enqueue(live, due_at(slot := ahead()))
    worker = start("worker", "--concurrency", 1, patches=[patches.hang])
    assert worker.wait() == 0 and "1 retrying" in worker.output
    (job,) = live.jobs()
    assert (job["status"], job["attempts"]) == ("queued", 1) and "after running for 1 seconds" in job["last_error"]
    write_functions(tmp_path)
    live("jobs", "retry", job["id"])
    assert (start("worker").wait(), live.times) == (0, [slot])


def test_a_bounded_worker_sends_the_alert_of_a_job_that_ended_at_once(live, start):
    enqueue(live, due_at(ahead(), accounts=["threads:@acne"]))
    assert start("worker", patches=[patches.slow_loop]).wait() == 0
    assert {job["status"] for job in live.jobs("")} == {"dead", "completed"} and live.messages
