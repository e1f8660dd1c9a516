"""Taking one job at a time. Every write after the claim proves the lease's token."""

import random
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, update

from slotcast.jobs.queue import NO_LEASE, PUNCTUAL
from slotcast.store.database import reason_columns
from slotcast.store.statements import Statement
from slotcast.store.states import JobStatus
from slotcast.store.tables import OPEN_JOB, instant_of, jobs, millis
from slotcast.support import clock
from slotcast.support.reasons import Reason

LONGEST_BACKOFF = 3600
BACKLOG = 8  # claims in a row, after which owners take turns
BURST = 10  # claims in a row, after which PostgreSQL's statistics are brought up to date
ANALYSE_EVERY = 5_000  # milliseconds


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


class _Turns:
    """Which claims of this process go by owner instead of by deadline. Only fairness rests on it, so threads may race.

    While claims keep succeeding there is a backlog. Every second claim then goes to the next owner in rotation who
    has a job due, and takes their most urgent one.
    """

    def __init__(self) -> None:
        self.streak = 0
        self.last_owner = ""
        self._alone = False  # the last turn found no other owner, so the next can wait
        self._began = self._noticed = 0

    @property
    def due(self) -> bool:
        return self.streak >= BACKLOG and self.streak % (BACKLOG if self._alone else 2) == 0

    def new_burst(self, now: int) -> bool:
        """True once in a long streak of claims, but at most every few seconds."""
        if self.streak <= 1:
            self._began = now
        found = self.streak >= BURST and self._noticed < self._began and now > self._noticed + ANALYSE_EVERY
        self._noticed = now if found else self._noticed
        return found

    def note(self, lease: Lease | None, by_turn: bool) -> None:
        self.streak = self.streak + 1 if lease else 0
        if lease and by_turn:
            self._alone, self.last_owner = lease.owner_id == self.last_owner, lease.owner_id


def _first(order: str, also: str = "") -> str:
    """An expired lease ranks among the queued jobs, so a backlog cannot starve it.

    Only a thread's first claim looks for a hold: one begins on an empty install, where no job is running.
    """
    return f"""(
        SELECT id FROM jobs
        WHERE {OPEN_JOB} AND available_at <= :now AND (leased_until IS NULL OR leased_until <= :now) AND id <> :done
            AND (:done <> '' OR NOT EXISTS (SELECT 1 FROM holds)) {also}
        ORDER BY {order} LIMIT 1 {{skip_locked}}
    )"""


def _claiming(chosen: str) -> Statement:
    """Finishing one job and claiming the next in one statement doubles the rate.

    The attempt counts here, so a job that kills workers runs out. The finished job is locked first: waiting for it
    while holding the next could deadlock with an edit that touches both.
    """
    return Statement(f"""
        UPDATE jobs SET
            status = CASE WHEN id = :done THEN 'completed' ELSE 'processing' END,
            finished_at = CASE WHEN id = :done THEN CAST(:now AS BIGINT) END,
            last_error = CASE WHEN id <> :done THEN last_error END,
            code = CASE WHEN id <> :done THEN code END,
            attempts = CASE WHEN id = :done THEN attempts ELSE attempts + 1 END,
            leased_by = CASE WHEN id <> :done THEN :worker END,
            leased_until = CASE WHEN id <> :done THEN CAST(:until AS BIGINT) END,
            lease_token = CASE WHEN id <> :done THEN :token END
        WHERE id IN ((SELECT id FROM jobs WHERE id = :done AND lease_token = :done_token {{for_update}}), {chosen})
        RETURNING id, owner_id, type, subject, attempts, max_attempts, waits, lease_token
    """)


_OWNER_ORDER = "owner_id, priority, available_at"
_BY_DEADLINE = _claiming(_first("priority, available_at"))
_BY_TURN = _claiming(f"COALESCE({_first(_OWNER_ORDER, 'AND owner_id > :last_owner')}, {_first(_OWNER_ORDER)})")
_PUNCTUAL = _claiming(_first("priority, available_at", f"AND priority = {PUNCTUAL}"))
_MINE = (jobs.c.id == bindparam("job_id")) & (jobs.c.lease_token == bindparam("token"))
_HOLD = Statement("SELECT 1 FROM jobs WHERE id = :job_id AND lease_token = :token {for_update}")
_CHANGE = update(jobs).where(_MINE)
_turns = _Turns()


def claim(
    conn: Connection, worker: str, seconds: float, done: Lease | None = None, punctual: bool = False
) -> Lease | None:
    """Lease the most urgent job that is due, of all or of the owner whose turn it is, and complete `done`."""
    now, by_turn = millis(clock.now()), _turns.due and not punctual
    statement = _PUNCTUAL if punctual else _BY_TURN if by_turn else _BY_DEADLINE
    values = {
        "now": now,
        "until": now + int(seconds * 1000),
        "worker": worker,
        "token": token_hex(12),
        "done": done.id if done else "",
        "done_token": done.token if done else "",
        "last_owner": _turns.last_owner,
    }
    lease = next((Lease._make(row) for row in statement.rows(conn, values) if row[-1]), None)
    if punctual:
        return lease
    _turns.note(lease, by_turn)
    if _turns.new_burst(now) and conn.dialect.name == "postgresql":
        # After a burst the planner still takes the queue for empty, and would sort all of it for every claim.
        conn.exec_driver_sql("ANALYZE (SKIP_LOCKED) jobs (id, owner_id, finished_at, available_at, leased_until)")
    return lease


_SOONEST = f"SELECT min(coalesce(leased_until, available_at)) FROM jobs WHERE available_at <= :soon AND {OPEN_JOB}"
_NEXT_DUE, _NEXT_PUNCTUAL = Statement(_SOONEST), Statement(f"{_SOONEST} AND priority = {PUNCTUAL}")


def next_due(conn: Connection, within: float, punctual: bool = False) -> datetime | None:
    """When a claim can next succeed. Jobs that start over `within` seconds from now are passed over in the index."""
    soon = {"soon": millis(clock.now() + timedelta(seconds=within))}
    ((due,),) = (_NEXT_PUNCTUAL if punctual else _NEXT_DUE).rows(conn, soon)
    return None if due is None else instant_of(due)


def stands(conn: Connection, lease: Lease) -> bool:
    """Whether the lease still stands. If so, nobody can take it before the transaction ends."""
    return bool(_HOLD.rows(conn, _mine(lease)))


def prove(conn: Connection, lease: Lease) -> None:
    if not stands(conn, lease):
        raise LeaseLost(lease.id)


def renew(conn: Connection, lease: Lease, seconds: float) -> None:
    conn.execute(_CHANGE, _mine(lease) | {"leased_until": clock.now() + timedelta(seconds=seconds)})


def complete(conn: Connection, lease: Lease) -> None:
    _end(conn, lease, None, status=JobStatus.COMPLETED, finished_at=clock.now())


def back_off(conn: Connection, lease: Lease, error: Reason, first_seconds: float) -> None:
    """Try again later, having spent the attempt."""
    seconds = min(first_seconds * 2 ** min(lease.attempts - 1, 20) * random.uniform(1, 1.25), LONGEST_BACKOFF)
    _end(conn, lease, error, status=JobStatus.QUEUED, available_at=clock.now() + timedelta(seconds=seconds))


def wait(conn: Connection, lease: Lease, reason: Reason, seconds: float) -> None:
    """Try again later, with the attempt refunded."""
    until = clock.now() + timedelta(seconds=seconds)
    _end(
        conn,
        lease,
        reason,
        status=JobStatus.QUEUED,
        available_at=until,
        attempts=lease.attempts - 1,
        waits=lease.waits + 1,
    )


def bury(conn: Connection, lease: Lease, error: Reason) -> None:
    _end(
        conn,
        lease,
        error,
        status=JobStatus.DEAD,
        finished_at=clock.now(),
        attempts=min(lease.attempts, lease.max_attempts),
    )


def _mine(lease: Lease) -> dict[str, Any]:
    return {"job_id": lease.id, "token": lease.token}


def _end(conn: Connection, lease: Lease, error: Reason | None, **values: Any) -> None:
    values |= NO_LEASE | reason_columns(error, "last_error")
    if not conn.execute(_CHANGE, _mine(lease) | values).rowcount:
        raise LeaseLost(lease.id)
