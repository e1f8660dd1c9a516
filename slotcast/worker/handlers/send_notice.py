"""`send-alert` and `send-reminder`."""

from slotcast.actions.delivery import deliver
from slotcast.context import Context
from slotcast.jobs.leases import Lease


def handle(ctx: Context, lease: Lease) -> None:
    deliver(ctx, lease.subject)
