"""Taking one job at a time. Every write after the claim proves the lease's token."""

import random
from collections.abc import Collection
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, text, update

from slotcast import clock
from slotcast.jobs.queue import NO_LEASE
from slotcast.store.database import Statement, earliest, storable
from slotcast.store.tables import OPEN_JOB, jobs, millis

LONGEST_BACKOFF = 3600


class LeaseLost(Exception):
    """The job was cancelled or restarted, or its lease ran out and another worker has it."""


class Lease(NamedTuple):
    id: str
    owner_id: str
    type: str
    subject: str
    attempts: int
    max_attempts: int
    waits: int
    token: str


# Finishing one job and claiming the next in one statement doubles the rate. An expired lease ranks among the
# queued jobs, so a backlog cannot starve it, and the attempt counts here, so a job that kills workers runs out.
_NEXT = f"""
    SELECT id FROM jobs
    WHERE {OPEN_JOB} AND available_at <= :now AND (leased_until IS NULL OR leased_until <= :now) AND id <> :done
    ORDER BY priority, available_at LIMIT 1 {{skip_locked}}
"""
_CLAIM = Statement(f"""
    UPDATE jobs SET
        status = CASE WHEN id = :done THEN 'completed' ELSE 'processing' END,
        finished_at = CASE WHEN id = :done THEN CAST(:now AS BIGINT) END,
        last_error = CASE WHEN id <> :done THEN last_error END,
        attempts = CASE WHEN id = :done THEN attempts ELSE attempts + 1 END,
        leased_by = CASE WHEN id <> :done THEN :worker END,
        leased_until = CASE WHEN id <> :done THEN CAST(:until AS BIGINT) END,
        lease_token = CASE WHEN id <> :done THEN :token END
    WHERE id IN (:done, ({_NEXT})) AND (id <> :done OR lease_token = :done_token)
    RETURNING id, owner_id, type, subject, attempts, max_attempts, waits, lease_token
""")


def claim(conn: Connection, worker: str, seconds: float, done: Lease | None = None) -> Lease | None:
    """Lease the most urgent job that is due, and complete `done` on the way."""
    now = millis(clock.now())
    rows = _CLAIM.rows(
        conn,
        now=now,
        until=now + int(seconds * 1000),
        worker=worker,
        token=token_hex(12),
        done=done.id if done else "",
        done_token=done.token if done else "",
    )
    return next((Lease._make(row) for row in rows if row.lease_token), None)


def next_due(conn: Connection) -> datetime | None:
    """When a claim can next succeed."""
    due = func.coalesce(jobs.c.leased_until, jobs.c.available_at)
    return earliest(conn, due, text(OPEN_JOB))


def holds(conn: Connection, lease: Lease) -> bool:
    """Whether the lease still stands. If so, nobody can take it before the transaction ends."""
    return conn.scalar(select(jobs.c.id).where(_mine(lease)).with_for_update()) is not None


def prove(conn: Connection, lease: Lease) -> None:
    if not holds(conn, lease):
        raise LeaseLost(lease.id)


def renew(conn: Connection, leases: Collection[Lease], seconds: float) -> None:
    for lease in leases:
        conn.execute(update(jobs).where(_mine(lease)).values(leased_until=clock.now() + timedelta(seconds=seconds)))


def complete(conn: Connection, lease: Lease) -> None:
    _end(conn, lease, None, status="completed", finished_at=clock.now())


def back_off(conn: Connection, lease: Lease, error: str, first_seconds: float) -> None:
    """Try again later, having spent the attempt."""
    seconds = min(first_seconds * 2 ** min(lease.attempts - 1, 20) * random.uniform(1, 1.25), LONGEST_BACKOFF)
    _end(conn, lease, error, status="queued", available_at=clock.now() + timedelta(seconds=seconds))


def wait(conn: Connection, lease: Lease, reason: str, seconds: float) -> None:
    """Try again later, with the attempt refunded."""
    until = clock.now() + timedelta(seconds=seconds)
    _end(conn, lease, reason, status="queued", available_at=until, attempts=lease.attempts - 1, waits=lease.waits + 1)


def bury(conn: Connection, lease: Lease, error: str) -> None:
    _end(conn, lease, error, status="dead", finished_at=clock.now(), attempts=min(lease.attempts, lease.max_attempts))


def _mine(lease: Lease) -> ColumnElement[bool]:
    return (jobs.c.id == lease.id) & (jobs.c.lease_token == lease.token)


def _end(conn: Connection, lease: Lease, error: str | None, **values: Any) -> None:
    values |= NO_LEASE | {"last_error": error and storable(error)}
    if not conn.execute(update(jobs).where(_mine(lease)).values(values)).rowcount:
        raise LeaseLost(lease.id)
