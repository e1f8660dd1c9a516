"""Putting jobs in, taking them back, and hearing of new ones, which a trigger announces on PostgreSQL."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from threading import Event
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, select, update

from slotcast.store import bulk
from slotcast.store.database import Database, put
from slotcast.store.states import JobStatus
from slotcast.store.tables import jobs
from slotcast.support import clock
from slotcast.support.counting import batches

NO_LEASE = {"leased_by": None, "leased_until": None, "lease_token": None}
URGENT = 0
PUNCTUAL = -1  # must start at its very time, so it does not wait for a free thread

_CHANGE = update(jobs).where(jobs.c.id == bindparam("job_id"))
_CANCEL = _CHANGE.where(jobs.c.status != JobStatus.COMPLETED)
CHANNEL = "slotcast_jobs"
RETRY_SECONDS = 5
log = logging.getLogger(__name__)


class NewJob(NamedTuple):
    id: str
    owner_id: str
    type: str
    dedupe_key: str
    payload: dict[str, Any]
    subject: str | None
    priority: int
    available_at: datetime


def job_id(owner: str, dedupe_key: str) -> str:
    return sha256(f"{owner}\n{dedupe_key}".encode()).hexdigest()[:24]


def new_job(
    owner: str, kind: str, key: str, payload: dict[str, Any], subject: str | None, priority: int, available_at: datetime
) -> NewJob:
    return NewJob(job_id(owner, key), owner, kind, key, payload, subject, priority, available_at)


def enqueue(conn: Connection, new: Sequence[NewJob], max_attempts: int) -> int:
    """Add the jobs whose dedupe key is not taken, and return how many that was."""
    return bulk.count_new(conn, jobs, NewJob._fields, new, max_attempts=max_attempts, created_at=clock.now())


def restart(conn: Connection, job: NewJob, max_attempts: int) -> None:
    """Queue the job afresh whatever became of it. A worker that holds it loses its lease."""
    fresh = job._asdict() | NO_LEASE
    fresh |= {"status": JobStatus.QUEUED, "attempts": 0, "max_attempts": max_attempts, "waits": 0}
    fresh |= {"last_error": None, "code": None, "target": None, "finished_at": None}
    if not conn.execute(_CHANGE, {"job_id": job.id, **fresh}).rowcount:  # an upsert costs far more to build
        put(conn, jobs, {"created_at": clock.now()}, fresh)


def cancel(conn: Connection, *ids: str) -> None:
    """Finish the jobs without running them. A worker that holds one loses its lease."""
    finished = {"status": JobStatus.COMPLETED, "finished_at": clock.now(), **NO_LEASE}
    if ids:
        conn.execute(_CANCEL, [{"job_id": id_, **finished} for id_ in ids])


def drop(conn: Connection, ids: Sequence[str]) -> None:
    """Delete the jobs, so that many can be queued afresh at once. A worker that holds one loses its lease."""
    for some in batches(ids):
        conn.execute(delete(jobs).where(jobs.c.id.in_(some)))


def find(conn: Connection, id_: str) -> Row[Any] | None:
    return conn.execute(select(jobs).where(jobs.c.id == id_)).first()


def prune(conn: Connection, keep: timedelta, limit: int) -> int:
    old = jobs.c.finished_at < clock.now() - keep
    # The condition is repeated outside, where it is checked again on a job that is being restarted.
    return conn.execute(delete(jobs).where(old, jobs.c.id.in_(select(jobs.c.id).where(old).limit(limit)))).rowcount


def listen(db: Database, stop: Event, on_job: Callable[[], None]) -> None:
    """Call `on_job` for each announcement until `stop` is set. It returns at once where none can be heard."""
    while db.engine.name == "postgresql" and not stop.is_set():
        try:
            with db.connect() as conn:
                driver: Any = conn.connection.driver_connection
                if driver.prepare_threshold is None:  # behind a pooler, which would hand the session to others
                    return
                try:
                    driver.execute(f"LISTEN {CHANNEL}")
                    while not stop.is_set():
                        for _ in driver.notifies(timeout=1, stop_after=1):
                            on_job()
                finally:
                    conn.invalidate()  # it must not go back to the pool still listening
        except Exception as error:
            log.debug("Not listening for new jobs: %s", error)
            stop.wait(RETRY_SECONDS)
