"""Dropping what is old, in bounded batches."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, select

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.store.media import run_folder
from slotcast.store.posts import abandoned_folder, row_of
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import events, notices, runs
from slotcast.store.tables.access import receipts
from slotcast.store.tables.alerts import deliveries
from slotcast.support import clock
from slotcast.support.reasons import Code

BATCH = 500
MOST_BATCHES = 20
KEEP_NOTICES = timedelta(days=90)
KEEP_RECEIPTS = timedelta(days=7)
NO_FILES: dict[str, object] = {"slide_files": {}, "video_files": {}, "picture_files": {}, "rendi_jobs": {}}


def prune(ctx: Context) -> None:
    """Drop finished jobs, old notices and old media. Runs stay: they are what guards a slot."""
    for step in (_prune_jobs, _prune_notices, _prune_deliveries, _prune_receipts, _prune_media):
        for _ in range(MOST_BATCHES):
            if step(ctx) < BATCH:
                break


def _prune_jobs(ctx: Context) -> int:
    return ctx.db.call(queue.prune, timedelta(days=ctx.functions.worker.keep_jobs_days), BATCH)


def _prune_notices(ctx: Context) -> int:
    old = select(notices.c.id).where(notices.c.created_at < clock.now() - KEEP_NOTICES).limit(BATCH)
    return ctx.db.write(delete(notices).where(notices.c.id.in_(old)))


def _prune_deliveries(ctx: Context) -> int:
    """Those whose buttons still show stay, or nobody would listen for them."""
    old = (deliveries.c.created_at < clock.now() - KEEP_NOTICES) & deliveries.c.message_id.is_(None)
    some = select(deliveries.c.notice_id).where(old).limit(BATCH)
    return ctx.db.write(delete(deliveries).where(old, deliveries.c.notice_id.in_(some)))


def _prune_receipts(ctx: Context) -> int:
    old = receipts.c.created_at < clock.now() - KEEP_RECEIPTS
    return ctx.db.write(delete(receipts).where(old, receipts.c.key.in_(select(receipts.c.key).where(old).limit(BATCH))))


def _prune_media(ctx: Context) -> int:
    before = clock.now() - timedelta(days=ctx.functions.worker.keep_media_days)
    old = ctx.db.values(select(runs.c.id).where(runs.c.media_at < before).limit(BATCH))
    for run_id in old:
        with records.locked(ctx, run_id) as (conn, run):
            waits = run.status in WAITING or run.code == Code.QUEUE_PAUSED
            # A one-off post's files may be a person's only copy. An automation's can be drawn again.
            if run.status in WORKING or run.ahead or run.check_at or (waits and run.automation_id is None):
                records.change(conn, run, media_at=clock.now())
                continue
            if (stopped_at := _stopped_at(conn, run)) and stopped_at >= before:
                records.change(conn, run, media_at=stopped_at)
                continue
            # Under the lock, so that an approval at this moment renders its slides after the delete, not before.
            if run.automation_id or row_of(conn, run.id).folder != run.id:  # else its repeats may share it
                ctx.media.delete_folder(run_folder(run.owner_id, run.id))
            gone = NO_FILES if waits else NO_FILES | {"finished": False}  # a finished one can still be approved
            records.change(conn, run, media_at=None, content=run.content and run.content | gone)
            if run.automation_id is None and (folder := abandoned_folder(conn, run.id)):
                ctx.media.delete_folder(run_folder(run.owner_id, folder))
    return len(old)


def _stopped_at(conn: Connection, run: Run) -> datetime | None:
    """When a one-off post failed or was missed. Its files are kept from then, since a wrong clock may be the cause."""
    if run.automation_id or run.status not in {RunStatus.MISSED, RunStatus.FAILED}:
        return None
    stopped_at: datetime | None = conn.scalar(select(func.max(events.c.at)).filter_by(run_id=run.id))
    return stopped_at
