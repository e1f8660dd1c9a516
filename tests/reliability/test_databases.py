"""Databases that are down, pooled, locked and full."""

import signal
import sqlite3
from contextlib import closing

import pytest

from slotcast.sandbox import Hold
from tests.postgres import Postgres, binaries
from tests.reliability import patches
from tests.reliability.pgbouncer import pgbouncer
from tests.reliability.processes import wait_for, write_functions
from tests.reliability.support import ahead, all_posted, creates, due_at, enqueue
from tests.support import require


@pytest.fixture
def own_server(monkeypatch, environment):
    require(binaries(), "PostgreSQL's initdb")
    with Postgres() as server:
        monkeypatch.setenv("DATABASE_URL", server.new_database())
        yield server


@pytest.fixture
def pooled(monkeypatch, environment, postgres):
    with pgbouncer(postgres) as url:
        monkeypatch.setenv("DATABASE_URL", url)
        yield


def test_with_postgresql_stopped_doctor_fails_and_work_then_resumes_unaided(own_server, live, start, tmp_path):
    write_functions(tmp_path, backoff_seconds=0.2, lease_seconds=2)
    live.sandbox.fail("postfast.create", held := Hold())
    live.apply(due_at(slot := ahead()))
    running = [start("scheduler", "--watch"), start("worker", "--watch")]
    wait_for(held.arrived.is_set)
    assert start("doctor").wait() == 0

    own_server.stop()
    held.release()  # PostFast accepts the post, and the worker has nowhere to write that down
    doctor = start("doctor")
    assert doctor.wait() == 1 and "is not usable" in doctor.output and "Traceback" not in doctor.output
    wait_for(lambda: running[1].output.count("The worker will try again") > 2)  # longer than the lease
    own_server.start()
    live.ctx.db.close()  # this test's own connections are stale

    live.apply(due_at(slot, id="later", accounts=["x:@acme"]))
    wait_for(lambda: all_posted(live, 2))
    assert (live.times, creates(live), start("doctor").wait()) == ([slot] * 2, 2, 0)
    assert [(process.stop(), "Traceback" in process.output) for process in running] == [(0, False)] * 2


def test_four_workers_behind_pgbouncer_do_every_job_once(pooled, live, start):
    names = [f"threads:@{live.sandbox.postfast.add_account('threads', f'a{n}').username}" for n in range(60)]
    live.apply(*(due_at(ahead(), id=f"tips{number}", accounts=[name]) for number, name in enumerate(names)))
    running = [start(role, "--watch") for role in ["worker"] * 4 + ["scheduler"] * 2]
    wait_for(lambda: len(live.posts) >= 60 and all_posted(live, 60))
    assert [process.stop() for process in running] == [0] * 6
    assert {(job["status"], job["attempts"]) for job in live.jobs()} == {("completed", 1)}
    assert len({post.account_id for post in live.posts}) == creates(live) == 60
    assert not [process.output for process in running if "ERROR" in process.output or "WARNING" in process.output]


def test_a_write_that_fails_after_postfast_accepted_gives_one_post(on_postgres, live, start, tmp_path):
    write_functions(tmp_path, backoff_seconds=0.2)
    enqueue(live, due_at(slot := ahead()))
    worker = start("worker", "--watch", patches=[patches.refuse_first_write_of_a_post])
    wait_for(lambda: all_posted(live))
    assert "is not usable" in worker.output
    assert (live.times, creates(live), live.jobs()[0]["attempts"]) == ([slot], 1, 1)


def test_a_locked_sqlite_file_is_reported_and_outlasted(live, start):
    enqueue(live, due_at(slot := ahead()))
    with closing(sqlite3.connect(live.ctx.db.engine.url.database)) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        once, watching = (start("worker", *flag, patches=[patches.short_lock_wait]) for flag in ([], ["--watch"]))
        assert once.wait() == 1 and "database is locked" in once.output and "Traceback" not in once.output
        wait_for(lambda: "database is locked" in watching.output)
    wait_for(lambda: all_posted(live))
    assert (live.times, watching.stop()) == ([slot], 0)


def test_a_full_disk_is_reported_and_outlasted(live, start):
    enqueue(live, due_at(slot := ahead()))
    once, watching = (start("worker", *flag, patches=[patches.full_disk]) for flag in ([], ["--watch"]))
    assert once.wait() == 1 and "Check the file and its disk" in once.output and "Traceback" not in once.output
    wait_for(lambda: "Check the file and its disk" in watching.output)
    watching.send(signal.SIGUSR1)
    wait_for(lambda: all_posted(live))
    assert (live.times, live.jobs()[0]["attempts"], watching.stop()) == ([slot], 1, 0)
