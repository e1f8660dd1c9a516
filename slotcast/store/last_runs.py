"""When each function and each periodic duty last ran, and whether the clock has gone back since."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, bindparam, case, delete, func, literal, select, update

from slotcast.store.database import put
from slotcast.store.statements import Statement
from slotcast.store.states import RunStatus
from slotcast.store.tables import Instant, automations, duties, millis, runs
from slotcast.support import clock

CLOCK = "clock"  # its time only moves forward, so that a clock that goes back is noticed
MARK_EVERY = timedelta(seconds=30)
_LAST = select(duties).where(duties.c.name == bindparam("name"))
_TURN = Statement(
    "INSERT INTO duties (name, ran_at, since) VALUES (:name, :now, :now) "
    "ON CONFLICT (name) DO UPDATE SET ran_at = :now WHERE duties.ran_at <= :before"
)
TOLERANCE = timedelta(minutes=2)  # a smaller step delays work by no more than that


def last(conn: Connection, name: str) -> Row[Any] | None:
    return conn.execute(_LAST, {"name": name}).first()


def beat(conn: Connection, name: str, quiet_after: timedelta) -> None:
    """Note that a function runs. A gap longer than `quiet_after` starts a new streak."""
    now = clock.now()
    since = case((duties.c.ran_at < now - quiet_after, literal(now, Instant)), else_=duties.c.since)
    put(conn, duties, {"name": name, "since": now}, {"ran_at": now, "since": since})


def take_turn(conn: Connection, name: str, every: timedelta) -> bool:
    """True for one caller per interval, however many processes ask."""
    now = clock.now()
    return bool(_TURN.count(conn, {"name": name, "now": millis(now), "before": millis(now - every)}))


def mark_time(conn: Connection) -> None:
    """Put this process's time on record before it acts on it. It writes only if the record is behind."""
    mark, now = last(conn, CLOCK), clock.now()
    if mark and mark.ran_at > now - MARK_EVERY:
        return
    if not mark:  # restored or upgraded, perhaps after a jump
        missed_at = conn.scalar(select(func.max(runs.c.created_at)).where(runs.c.status == RunStatus.MISSED))
        now = max(now, missed_at or now, conn.scalar(select(func.max(automations.c.armed_at))) or now)
    put(conn, duties, {"name": CLOCK, "since": now}, {"ran_at": now}, duties.c.ran_at < now)


def latest(conn: Connection) -> datetime | None:
    """The latest time that any process has recorded."""
    found: datetime | None = conn.scalar(select(func.max(duties.c.ran_at)))
    return found


def rewind(conn: Connection, now: datetime) -> None:
    """The clock went back: each function counts as just started, and each duty has its turn at once."""
    ahead, kept = duties.c.ran_at > now, duties.c.name.in_([CLOCK, "scheduler", "worker"])
    conn.execute(delete(duties).where(ahead, ~kept))
    conn.execute(update(duties).where(kept, ahead | (duties.c.since > now)).values(ran_at=now, since=now))


def went_back(latest: datetime | None) -> bool:
    """Read `latest` before calling this, or a process that was frozen in between would see a false jump."""
    return latest is not None and latest > clock.now() + TOLERANCE
