"""`publish-direct` and `first-comment`: a post that goes straight to LinkedIn, at its time."""

from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.publish.departure import Departure
from slotcast.runs import work


def handle(ctx: Context, lease: Lease) -> None:
    departure = Departure.of(ctx, lease)
    if departure and lease.type == work.PUBLISH:
        departure.publish()
    elif departure:
        departure.comment()
