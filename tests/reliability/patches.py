"""Instruments that a test puts into a Slotcast process before its command starts."""

import os
import resource
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Event
from unittest.mock import patch

import time_machine
from sqlalchemy import select

from slotcast.jobs import leases
from slotcast.lifecycle import clock_watch
from slotcast.providers import transport
from slotcast.publish import copies
from slotcast.store import database
from slotcast.store.database import Database
from slotcast.store.media import FolderMedia
from slotcast.store.tables import jobs
from slotcast.worker import execution, loop, upkeep
from tests.reliability.processes import wait_for


def _signal_self(number):
    os.kill(os.getpid(), number)


def replace(owner, name, value):
    """Unlike an assignment, this fails if the name is gone."""
    patch.object(owner, name, value).start()


def _after(owner, name, then):
    original = getattr(owner, name)

    def wrapper(*arguments, **named):
        result = original(*arguments, **named)
        then(result)
        return result

    setattr(owner, name, wrapper)


def at_time(instant):
    time_machine.travel(instant).start()


def signal_mid_render(number):
    """Once the first slide is stored, and before the second is."""
    stored = count()

    def strike(_):
        if next(stored) == 0:
            Path("rendering").touch()
            _signal_self(number)

    _after(FolderMedia, "put", strike)


def die_at_boundary(fatal):
    """Die hard at this boundary, counted from 1, and list those passed in the file `boundaries`.

    A boundary follows each commit and each request, so a crash anywhere else leaves the same state as at one of these.
    """
    numbers, transaction, record = count(1), Database.transaction, Path("boundaries")
    record.write_text("")

    def passed(kind):
        with record.open("a") as file:
            print(kind, file=file)
        if next(numbers) == fatal:
            _signal_self(signal.SIGKILL)

    @contextmanager
    def committing(self):
        with transaction(self) as conn:
            yield conn
        passed("commit")

    Database.transaction = committing
    _after(leases, "claim", lambda lease: lease and passed("claim"))
    _after(transport, "run", lambda _: passed("request"))
    replace(upkeep.Upkeep, "start_if_due", lambda self: None)  # its thread would make the count vary
    replace(clock_watch, "is_ahead", lambda ctx: False)  # likewise, since it asks only after a gap


def refuse_first_write_of_a_post():
    """The database ends the connection just as the id of an accepted post is being stored."""
    tie = copies.tie

    def failing(conn, *arguments):
        copies.tie = tie
        conn.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")

    copies.tie = failing


def poison(culprit):
    """That job kills the worker once all the jobs have been claimed; the others work until it is dead."""

    running, original = set(), execution.run

    def run(ctx, lease):
        def rows():
            with ctx.db.connect() as conn:
                return conn.execute(select(jobs).where(jobs.c.type == "run-x-automation")).all()

        running.add(lease.id)
        if lease.id != culprit:
            wait_for(lambda: any(job.status == "dead" for job in rows()))
        elif lease.attempts <= lease.max_attempts:
            wait_for(lambda: all(job.id in running or (job.status == "queued" and job.waits) for job in rows()))
            _signal_self(signal.SIGKILL)
        return original(ctx, lease)

    execution.run = run


def hang():
    execution.HANDLERS["run-x-automation"] = lambda ctx, lease: Event().wait()


def grace(seconds):
    replace(loop, "GRACE_SECONDS", seconds)


def short_lock_wait():
    replace(database, "BUSY_SECONDS", 0.2)


def full_disk():
    """No file can grow, as on a full disk, until SIGUSR1. The log is a file too, so it keeps a little room."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (32_768, most))
    signal.signal(signal.SIGUSR1, lambda *_: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)))


def slow_loop():
    """The ordering in which each job that a step starts, and the upkeep, is over before the loop goes on."""
    step = loop.Worker._step

    def slow(worker):
        pause = step(worker)
        wait_for(lambda: not (worker._lanes or worker._upkeep.busy))
        return pause

    loop.Worker._step = slow
