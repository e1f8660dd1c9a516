"""The `send-*` jobs: alerts, reminders and digests on each channel, and answers to presses."""

from slotcast.actions.notify import delivery
from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.runs.notices import JOB_TYPES


def handle(ctx: Context, lease: Lease) -> None:
    if lease.type == JOB_TYPES["answer"]:
        delivery.send_answer(ctx, lease.id)
    elif lease.type == JOB_TYPES["email"]:
        delivery.send_email(ctx, lease.subject)
    else:
        delivery.dispatch(ctx, lease.subject)
