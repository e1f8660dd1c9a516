"""`report-missed`: ask PostFast about the slots that a pass found past, and tell the owner of those it lacks."""

from slotcast.actions import missed
from slotcast.context import Context
from slotcast.jobs.leases import Lease


def handle(ctx: Context, lease: Lease) -> None:
    missed.report(ctx, lease.subject)
