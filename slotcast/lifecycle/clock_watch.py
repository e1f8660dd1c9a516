"""Noticing a wrong clock. A jump ahead looks like an outage, so it shows only when the clock goes back again."""

from datetime import timedelta

from sqlalchemy import Connection, select, update

from slotcast.context import Context
from slotcast.store import last_runs
from slotcast.store.last_runs import went_back
from slotcast.store.tables import automations
from slotcast.support import clock


def check(ctx: Context) -> None:
    """Record the time, and repair the database if the clock has gone back."""
    with ctx.db.connect() as conn:
        last_runs.mark_time(conn)
        _rearm(conn, ctx)
        latest = last_runs.latest(conn)
    if went_back(latest):
        from slotcast.lifecycle.clock_repair import repair

        repair(ctx)


def _rearm(conn: Connection, ctx: Context) -> None:
    """Undo a repair that was made while the clock was behind.

    That repair armed automations for a time before they were saved. Their slots since then never existed, and must
    not be reported as missed.
    """
    row, now = automations.c, clock.now()
    oldest = now - timedelta(minutes=ctx.functions.scheduler.lookback_minutes)
    leapt = row.next_due_at < oldest, row.next_slot < oldest, row.armed_at < row.updated_at, row.updated_at <= now
    if conn.scalar(select(row.id).where(*leapt).limit(1)):
        conn.execute(update(automations).where(*leapt).values(armed_at=row.updated_at))
