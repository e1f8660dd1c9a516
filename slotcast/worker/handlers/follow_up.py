"""`follow-up`: look up, withdraw or confirm a run's posts."""

from slotcast import clock
from slotcast.actions.follow_up import follow_up
from slotcast.context import Context
from slotcast.errors import PermanentError, TransientError, WaitError
from slotcast.jobs.leases import Lease
from slotcast.publish import ledger, timing
from slotcast.publish.outcomes import report_trouble
from slotcast.reasons import Code
from slotcast.runs import records
from slotcast.store.database import DatabaseUnavailable


def handle(ctx: Context, lease: Lease) -> None:
    try:
        _follow_up(ctx, lease.subject)
    except DatabaseUnavailable:
        raise
    except (WaitError, TransientError) as error:
        with records.locked(ctx, lease.subject) as (conn, run):
            report_trouble(conn, ctx, run, str(error))
            seconds = timing.retry_seconds(ledger.sends_of(conn, run.id), ctx.functions.worker)
        if seconds is None or getattr(error, "seconds", None) is not None:
            raise
        # The usual backoff could sleep past the post's time, or use up the attempts before it.
        raise WaitError.because(error, seconds) from None


def _follow_up(ctx: Context, run_id: str) -> None:
    """A missing key is waited for while a delete could still stop a post, which PostFast may publish late."""
    try:
        follow_up(ctx, run_id)
    except PermanentError as error:
        with ctx.db.connect() as conn:
            unwanted = [send for send in ledger.sends_of(conn, run_id) if not (send.wanted or send.direct)]
        in_time = any(clock.now() < timing.overdue_at(send, ctx.functions.worker) for send in unwanted)
        if in_time and error.code == Code.NO_KEY:
            raise WaitError.because(error) from None
        raise
