"""The `send-*` jobs: alerts, reminders and digests on each channel, and answers to presses."""

from datetime import timedelta

from sqlalchemy import select

from slotcast import clock
from slotcast.actions.notify import delivery
from slotcast.context import Context
from slotcast.errors import WaitError
from slotcast.jobs import queue
from slotcast.jobs.leases import Lease
from slotcast.runs.notices import JOB_TYPES
from slotcast.store.notice_tables import deliveries

IN_USE_FOR = timedelta(days=7)  # after a channel's last message


def handle(ctx: Context, lease: Lease) -> None:
    if lease.type == JOB_TYPES["answer"]:
        delivery.send_answer(ctx, lease.id)
    elif lease.type == JOB_TYPES["email"]:
        delivery.send_email(ctx, lease.subject)
    elif delivery.has_channel(ctx):
        delivery.dispatch(ctx, lease.subject)
    elif _another_worker_may_send(ctx, lease):
        raise WaitError("This worker has no Telegram or e-mail settings, so the message waits for one that has.")


def _another_worker_may_send(ctx: Context, lease: Lease) -> bool:
    """`.env` belongs to a folder, so a worker that was started elsewhere lacks a channel that the install uses."""
    now = clock.now()
    lately = select(deliveries.c.channel).filter_by(owner_id=ctx.owner).where(deliveries.c.sent_at > now - IN_USE_FOR)
    with ctx.db.connect() as conn:
        job = queue.find(conn, lease.id)
        return bool(job and now < job.created_at + delivery.RETRY_FOR and conn.scalar(lately.limit(1)))
