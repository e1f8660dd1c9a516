"""The job that looks up, withdraws or confirms a run's posts, and what it does when PostFast cannot be asked."""

from slotcast.context import Context
from slotcast.lifecycle import twins
from slotcast.lifecycle.follow_up import settle
from slotcast.lifecycle.moves import take_files
from slotcast.publish import ledger, timing
from slotcast.publish.outcomes import report_trouble
from slotcast.runs import records
from slotcast.store.database import DatabaseUnavailable
from slotcast.support import clock
from slotcast.support.errors import PermanentError, TransientError, WaitError
from slotcast.support.reasons import Code


def handle(ctx: Context, run_id: str) -> None:
    try:
        _follow_up(ctx, run_id)
    except DatabaseUnavailable:
        raise
    except (WaitError, TransientError) as error:
        with records.locked(ctx, run_id) as (conn, run):
            report_trouble(conn, ctx, run, str(error))
            seconds = timing.retry_seconds(ledger.sends_of(conn, run.id), ctx.functions.worker)
        if seconds is None or getattr(error, "seconds", None) is not None:
            raise
        # The usual backoff could sleep past the post's time, or use up the attempts before it.
        raise WaitError.because(error, seconds) from None


def _follow_up(ctx: Context, run_id: str) -> None:
    """A missing key is waited for while a delete could still stop a post, which PostFast may publish late."""
    try:
        twins.look_again(ctx, run_id)
        take_files(ctx, settle(ctx, run_id))
    except PermanentError as error:
        with ctx.db.connect() as conn:
            unwanted = [send for send in ledger.sends_of(conn, run_id) if not (send.wanted or send.direct)]
        in_time = any(clock.now() < timing.overdue_at(send, ctx.functions.worker) for send in unwanted)
        if in_time and error.code == Code.NO_KEY:
            raise WaitError.because(error) from None
        raise
