"""What pause-all and an account's pause do to one-off posts."""

from sqlalchemy import ColumnElement, Connection, select

from slotcast import clock
from slotcast.actions.edits import revision
from slotcast.actions.edits.change import Change
from slotcast.publish import ledger
from slotcast.reasons import Code, Reason
from slotcast.runs import work
from slotcast.runs.records import WORKING, Run
from slotcast.store.tables import owners, publications, runs

EVERYTHING_PAUSED = Reason(Code.EVERYTHING_PAUSED, "Everything was paused.")


def hold(change: Change) -> None:
    """Cancel those that could be on their way. The worker cancels a later one if the pause lasts until its turn."""
    near = runs.c.scheduled_for.between(clock.now() - revision.RECENT, clock.now() + work.POST_LEAD)
    open_ = _having(publications.c.status.in_(ledger.STOPPABLE))
    going = near & (runs.c.status.in_(WORKING) | open_)
    for run in revision.lock_runs(change, None, runs.c.approved_at.is_not(None) & going):
        change.cancel(run, EVERYTHING_PAUSED)


def is_held(conn: Connection, run: Run) -> bool:
    """Whether this is a one-off post whose turn has come while everything is paused."""
    paused = select(owners.c.paused_at).where(owners.c.id == run.owner_id)
    return run.automation_id is None and run.approved_at is not None and conn.scalar(paused) is not None


def release(change: Change) -> None:
    """Set those that a pause stopped to work again. The worker leaves out any account that is still paused."""
    if change.all_paused:
        return
    stopped = (runs.c.status == "cancelled") & runs.c.code.in_([Code.EVERYTHING_PAUSED, Code.ACCOUNT_PAUSED])
    partly = runs.c.status.in_([*WORKING, "posted"]) & _having(publications.c.code == Code.ACCOUNT_PAUSED)
    recent = runs.c.scheduled_for > clock.now() - revision.RECENT
    for run in revision.lock_runs(change, None, runs.c.approved_at.is_not(None) & recent & (stopped | partly)):
        if run.ahead:
            work.start(change.conn, change.ctx, run, "Reopened.")
        elif run.status == "cancelled":
            change.notes.append(f"A pause outlasted {run.label}. `slotcast post publish {run.id}` posts it now.")


def _having(which: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(publications.c.id).where(publications.c.run_id == runs.c.id, which).exists()
