"""`follow-up`: look up, withdraw or confirm a run's posts."""

from slotcast.actions.follow_up import follow_up
from slotcast.context import Context
from slotcast.errors import TransientError, WaitError
from slotcast.jobs.leases import Lease
from slotcast.publish.outcomes import report_trouble
from slotcast.runs import records
from slotcast.store.database import DatabaseUnavailable


def handle(ctx: Context, lease: Lease) -> None:
    try:
        follow_up(ctx, lease.subject)
    except (WaitError, TransientError) as error:
        if not isinstance(error, DatabaseUnavailable):
            with records.locked(ctx, lease.subject) as (conn, run):
                report_trouble(conn, ctx, run, str(error))
        raise
