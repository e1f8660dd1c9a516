"""A jump ahead looks like an outage. It shows only when the clock goes back behind a time that is on record."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select, update

from slotcast import clock
from slotcast.context import Context
from slotcast.store import duties
from slotcast.store.tables import automations

TOLERANCE = timedelta(minutes=2)  # a smaller step delays work by no more than that


def check(ctx: Context) -> None:
    """Put the present on record, and undo what a later clock left behind, if one did."""
    with ctx.db.connect() as conn:
        duties.mark_time(conn)
        _rearm(conn, ctx)
        latest = duties.latest(conn)
    if went_back(latest):
        from slotcast.actions.clock_jumps.repair import repair

        repair(ctx)


def went_back(latest: datetime | None) -> bool:
    """Give it a time that was read before now, so that a process that froze in between sees no jump."""
    return latest is not None and latest > clock.now() + TOLERANCE


def _rearm(conn: Connection, ctx: Context) -> None:
    """A repair arms an automation for a time before it was saved. If the clock then leaps past that, it was behind.

    The slots in between never existed, so they must not be reported as missed.
    """
    row, now = automations.c, clock.now()
    oldest = now - timedelta(minutes=ctx.functions.scheduler.lookback_minutes)
    leapt = row.next_due_at < oldest, row.next_slot < oldest, row.armed_at < row.updated_at, row.updated_at <= now
    if conn.scalar(select(row.id).where(*leapt).limit(1)):
        conn.execute(update(automations).where(*leapt).values(armed_at=row.updated_at))
