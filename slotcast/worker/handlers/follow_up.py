"""`follow-up`: look up, withdraw or confirm a run's posts."""

from slotcast.actions.follow_up import follow_up
from slotcast.context import Context
from slotcast.errors import TransientError, WaitError
from slotcast.jobs.leases import Lease
from slotcast.publish import ledger, timing
from slotcast.publish.outcomes import report_trouble
from slotcast.runs import records
from slotcast.store.database import DatabaseUnavailable


def handle(ctx: Context, lease: Lease) -> None:
    try:
        follow_up(ctx, lease.subject)
    except DatabaseUnavailable:
        raise
    except (WaitError, TransientError) as error:
        with records.locked(ctx, lease.subject) as (conn, run):
            report_trouble(conn, ctx, run, str(error))
            seconds = timing.retry_seconds(ledger.sends_of(conn, run.id), ctx.functions.worker)
        if seconds is None or getattr(error, "seconds", None) is not None:
            raise
        # The usual backoff could sleep past the post's time, or use up the attempts before it.
        raise WaitError(str(error), seconds) from None
