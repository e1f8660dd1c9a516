"""Noticing a wrong clock. A jump ahead looks like an outage, so it shows only when the clock goes back again.

Every process records the latest time that it has seen, and going back behind that by over two minutes starts the
repair. A worker that finds a gap of over half an hour reads PostFast's clock before it acts, if the install uses
PostFast, and does nothing but alert while its own is ahead.
"""

import logging
from datetime import timedelta

from sqlalchemy import Connection, select, update

from slotcast.context import Context
from slotcast.notify.unrecorded import alert_unrecorded
from slotcast.store import last_runs, owners
from slotcast.store.last_runs import went_back
from slotcast.store.tables import accounts, automations
from slotcast.support import clock

LONG_GAP = timedelta(minutes=30)  # since any worker last ran

log = logging.getLogger(__name__)


def check(ctx: Context) -> None:
    """Record the time, and repair the database if the clock has gone back."""
    with ctx.db.connect() as conn:
        last_runs.mark_time(conn)
        _rearm(conn, ctx)
        latest = last_runs.latest(conn)
    if went_back(latest):
        from slotcast.lifecycle.clock_repair import repair

        repair(ctx)


def is_ahead(ctx: Context) -> bool:
    """For a worker, before it acts. After a long gap, PostFast's clock tells a jump from an outage."""
    with ctx.db.connect() as conn:
        last = last_runs.last(conn, "worker")
        if not last or clock.now() - last.ran_at < LONG_GAP or not conn.scalar(select(accounts.c.id).limit(1)):
            return False
        affected = owners.with_posts_to_come(conn)
    from slotcast.providers.postfast import server_time

    true_time = server_time(ctx.settings.postfast_api_url)
    if true_time is None or clock.now() - true_time < last_runs.TOLERANCE:
        return False
    text = f"A worker's clock shows {clock.show(clock.now())}, and PostFast's {clock.show(true_time)}."
    text += " That worker does nothing until its clock is set right."
    log.error("%s", text)
    for owner in affected:
        alert_unrecorded(ctx.for_owner(owner), "clock-ahead", text)
    return True


def _rearm(conn: Connection, ctx: Context) -> None:
    """Undo a repair that was made while the clock was behind.

    That repair armed automations for a time before they were saved. Their slots since then never existed, and must
    not be reported as missed.
    """
    row, now = automations.c, clock.now()
    oldest = now - ctx.functions.scheduler.lookback
    leapt = row.next_due_at < oldest, row.next_slot < oldest, row.armed_at < row.updated_at, row.updated_at <= now
    # Ordered, or PostgreSQL expects an early match and reads the whole table in every pass.
    if conn.scalar(select(row.id).where(*leapt).order_by(row.next_due_at).limit(1)):
        conn.execute(update(automations).where(*leapt).values(armed_at=row.updated_at))
