"""Messages that a channel has not taken. They are kept, and one job for each channel tries until they are through."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, literal, select, update

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.runs.notices import JOB_TYPES, job_key
from slotcast.store.database import upsert
from slotcast.store.states import JobStatus
from slotcast.store.tables import Instant, jobs, notices
from slotcast.store.tables.alerts import deliveries
from slotcast.support import clock

NOWHERE = "none"  # in place of a channel, for a message that was due when there was none
IS_KEPT = deliveries.c.kept_at.is_not(None)


def _of(owner: str, channel: str) -> ColumnElement[bool]:
    return IS_KEPT & (deliveries.c.owner_id == owner) & (deliveries.c.channel == channel)


def kept(conn: Connection, owner: str, channel: str) -> list[str]:
    """The ids of the notices that carry them, the oldest first."""
    return list(conn.scalars(select(deliveries.c.notice_id).where(_of(owner, channel)).order_by(deliveries.c.kept_at)))


def keep(conn: Connection, ctx: Context, channel: str, notice_id: str, retry_in: float) -> None:
    unsent = update(deliveries).filter_by(notice_id=notice_id, channel=channel, sent_at=None, kept_at=None)
    conn.execute(unsent.values(kept_at=clock.now()))
    _add_job(conn, ctx, channel, retry_in)


def keep_for_any_channel(conn: Connection, ctx: Context, notice_id: str) -> None:
    """Keep a notice that has no channel yet. One may be set up later, or another worker's `.env` may have one."""
    row = {"notice_id": notice_id, "channel": NOWHERE, "owner_id": ctx.owner, "created_at": clock.now()}
    conn.execute(upsert(conn, deliveries).values(row | {"kept_at": clock.now()}).on_conflict_do_nothing())
    conn.execute(update(notices).filter_by(id=notice_id, carrier=None).values(carrier=notice_id))


def drop(conn: Connection, owner: str, channel: str, notice_id: str) -> None:
    conn.execute(update(deliveries).where(_of(owner, channel)).filter_by(notice_id=notice_id).values(kept_at=None))


def route(conn: Connection, ctx: Context, channels: Sequence[str]) -> None:
    """Queue for these channels every notice that has reached nobody yet."""
    mine, now = deliveries.c.owner_id == ctx.owner, literal(clock.now(), Instant)
    for channel in channels:
        unheard = select(notices.c.id, literal(channel), notices.c.owner_id, now, notices.c.created_at).where(
            notices.c.id.in_(select(deliveries.c.notice_id).where(mine, IS_KEPT)), notices.c.sent_at.is_(None)
        )
        columns = ["notice_id", "channel", "owner_id", "created_at", "kept_at"]
        conn.execute(upsert(conn, deliveries).from_select(columns, unheard).on_conflict_do_nothing())
        if kept(conn, ctx.owner, channel):
            _add_job(conn, ctx, channel, 0)
    if channels:
        conn.execute(delete(deliveries).where(_of(ctx.owner, NOWHERE)))


def hurry(conn: Connection, ctx: Context, channel: str) -> bool:
    """Send the channel's backlog now, since the channel seems to work. False if it has no backlog."""
    if not kept(conn, ctx.owner, channel):
        return False
    waiting = update(jobs).filter_by(id=queue.job_id(ctx.owner, job_key("backlog", channel)), status=JobStatus.QUEUED)
    conn.execute(waiting.values(available_at=clock.now()))
    return True


def _add_job(conn: Connection, ctx: Context, channel: str, seconds: float) -> None:
    """An open job is left alone: taking it from its worker could send a message twice."""
    key, at = job_key("backlog", channel), clock.now() + timedelta(seconds=seconds)
    job = queue.new_job(ctx.owner, JOB_TYPES["backlog"], key, {"channel": channel}, channel, queue.URGENT, at)
    conn.execute(delete(jobs).where(jobs.c.id == job.id, jobs.c.finished_at.is_not(None)))
    queue.enqueue(conn, [job], ctx.functions.worker.max_attempts)
