"""Withdrawals that wait for PostFast's key. `.env` belongs to a folder, so another worker may well have it."""

from sqlalchemy import select, text, update

from slotcast import clock
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.reasons import Code
from slotcast.runs import work
from slotcast.store.tables import OPEN_JOB, jobs

KEY = "POSTFAST_API_KEY"  # not imported: the modules that name it would slow every idle call


def wake_withdrawals(ctx: Context) -> None:
    """A worker that has the key does not sit out a wait that was set by one without it."""
    follow_ups = text(OPEN_JOB), jobs.c.priority == queue.URGENT, jobs.c.type == work.FOLLOW_UP
    waiting = *follow_ups, jobs.c.status == "queued", jobs.c.code == Code.NO_KEY
    with ctx.db.connect() as conn:
        owners = set(conn.scalars(select(jobs.c.owner_id).where(*waiting)))
    for owner in filter(lambda owner: ctx.for_owner(owner).key(KEY), owners):
        free = select(jobs.c.id).where(*waiting, jobs.c.owner_id == owner).with_for_update(skip_locked=True)
        with ctx.db.transaction() as conn:
            conn.execute(update(jobs).where(jobs.c.id.in_(free)).values(available_at=clock.now()))
