"""The `send-*` jobs: alerts, reminders and digests on each channel, and answers to presses."""

from typing import cast

from slotcast.actions.notify import delivery
from slotcast.actions.notify.channels import Channel
from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.runs.notices import JOB_TYPES


def handle(ctx: Context, lease: Lease) -> None:
    if lease.type == JOB_TYPES["answer"]:
        delivery.send_answer(ctx, lease.id)
    elif lease.type == JOB_TYPES["email"]:
        delivery.send_email(ctx, lease.subject)
    elif lease.type == JOB_TYPES["backlog"]:
        delivery.send_backlog(ctx, cast(Channel, lease.subject))
    else:
        delivery.dispatch(ctx, lease.subject)
