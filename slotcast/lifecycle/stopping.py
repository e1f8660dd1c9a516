"""What a pause or a delete does to the runs that automations already have."""

from collections.abc import Sequence

from sqlalchemy import select, union_all

from slotcast.lifecycle.change import STOPPED, Change
from slotcast.lifecycle.revision import in_play, lock_runs_of
from slotcast.publish import ledger
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.reasons import Code, Reason

PAUSED = Reason(Code.AUTOMATION_PAUSED, "The automation was paused.")


def stop_paused(change: Change, ids: Sequence[str]) -> None:
    for batch in batches(ids):
        _stop(change, lock_runs_of(change, batch, in_play()), PAUSED)
        change.retry_withdrawals(ledger.of_automations(batch))


def stop_deleted(change: Change, ids: Sequence[str]) -> None:
    for run in lock_runs_of(change, ids, in_play() | runs.c.status.in_(WAITING)):
        if run.status not in STOPPED and (run.status != RunStatus.POSTED or _on_its_way(change, run)):
            change.cancel(run, Reason(Code.AUTOMATION_DELETED, "The automation was deleted."))


def stop_all(change: Change, reason: Reason) -> None:
    """Stop every automation's runs, approved posts of paused ones included. Three queries let each use its index."""
    mine = select(runs.c.id).where(runs.c.owner_id == change.ctx.owner)
    candidates = union_all(
        mine.where(runs.c.status.in_([*WORKING, RunStatus.FAILED])),
        mine.where(runs.c.scheduled_for > clock.now()),
        records.unsettled(change.ctx.owner),
    )
    _stop(change, change.lock_runs(runs.c.id.in_(candidates), runs.c.automation_id.is_not(None), in_play()), reason)


def _stop(change: Change, locked: Sequence[Run], reason: Reason) -> None:
    """Cancel everything that would go out by itself. What waits for a person past its time can go on waiting."""
    for run in locked:
        to_come = run.status in WORKING or (run.ahead and run.status != RunStatus.POSTED)
        if run.status not in STOPPED and (to_come or _on_its_way(change, run)):
            change.cancel(run, reason)


def _on_its_way(change: Change, run: Run) -> bool:
    return any(pub.on_its_way for pub in ledger.publications_of(change.conn, run.id))
