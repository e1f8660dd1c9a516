"""Showing a planned week in Telegram, post by post with slides and buttons, no faster than a chat takes them."""

import time
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, func, select, text

from slotcast.content.model import content_of
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.notify import channels, delivery, reminders
from slotcast.notify.messages import Message, linked
from slotcast.runs import notices, records
from slotcast.runs.records import Run
from slotcast.store.states import WAITING
from slotcast.store.tables import OPEN_JOB, jobs
from slotcast.store.tables.alerts import deliveries
from slotcast.support import clock
from slotcast.support.errors import WaitError

MOST_POSTS = 50  # of one plan. The Review page is the better place for more
MINUTE = timedelta(minutes=1)
PER_MINUTE = 18  # a group takes 20 messages, and each slide is one. The rest is left for alerts
GAP_SECONDS = 1.0
PACED = "The rest follows as fast as Telegram allows."


def add_job(conn: Connection, ctx: Context, subject: str, ready: Sequence[Run]) -> None:
    notices.add_job(conn, ctx, "plan", subject, {"runIds": [run.id for run in ready[:MOST_POSTS]]})


def send(ctx: Context, job_id: str) -> None:
    """An owner's plans take turns, so that a post's slides stay next to its buttons."""
    if "telegram" not in channels.in_use(ctx):
        return
    plans = select(jobs).filter_by(owner_id=ctx.owner, priority=queue.URGENT, type=notices.JOB_TYPES["plan"])
    found = ctx.db.rows(plans.where(text(OPEN_JOB)).order_by(jobs.c.created_at, jobs.c.id))
    if not found or found[0].id != job_id:
        raise WaitError(PACED, MINUTE.total_seconds())
    for run_id in found[0].payload["runIds"]:
        if message := _message(ctx, found[0].subject, run_id):
            _wait_for_room(ctx, message)
            delivery.send_or_wait(ctx, "telegram", message)


def _message(ctx: Context, plan: str, run_id: str) -> Message | None:
    """None for a post that was shown, or has been decided, passed its time or got a reminder of its own."""
    id_ = notices.notice_id(ctx.owner, f"{plan}:{run_id}")
    with ctx.db.connect() as conn:
        if conn.scalar(select(deliveries.c.sent_at).filter_by(notice_id=id_, channel="telegram")):
            return None
        run = records.read(conn, run_id)
        if not (run.status in WAITING and run.ahead) or content_of(run).sent_back or reminders.was_told(conn, run):
            return None
        return Message([id_], [], linked(ctx, reminders.in_full(conn, ctx, id_, run), run.id), run, with_slides=True)


def _wait_for_room(ctx: Context, message: Message) -> None:
    done, now = deliveries.c, clock.now()
    lately = done.owner_id == ctx.owner, done.channel == "telegram", done.sent_at.between(now - MINUTE, now)
    count = select(func.sum(done.slides_sent + done.pieces_sent + 1), func.max(done.sent_at)).where(*lately)
    ((sent, last),) = ctx.db.rows(count)
    if sent and sent + len(message.slide_keys) + 1 > PER_MINUTE:
        raise WaitError(PACED, (last + MINUTE - now).total_seconds() + GAP_SECONDS)
    time.sleep(GAP_SECONDS)
