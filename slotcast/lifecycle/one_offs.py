"""What pauses do to one-off posts, and how such a post takes an automation's slot and gives it back."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, update

from slotcast.lifecycle import revision, saving
from slotcast.lifecycle.change import Change, planned_runs
from slotcast.publish import ledger
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.slots import instants, timetable_of
from slotcast.store import automations
from slotcast.store.owners import is_all_paused
from slotcast.store.posts import PostRow
from slotcast.store.states import WORKING, RunStatus
from slotcast.store.tables import publications, runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

EVERYTHING_PAUSED = Reason(Code.EVERYTHING_PAUSED, "Everything was paused.")
SEARCHED = timedelta(days=366)


def stop_for_pause(change: Change) -> None:
    """Cancel those that could be on their way. The worker cancels a later one if the pause lasts until its turn."""
    near = runs.c.scheduled_for.between(clock.now() - revision.RECENT, clock.now() + work.POST_LEAD)
    open_ = _having(publications.c.status.in_(ledger.STOPPABLE))
    going = near & (runs.c.status.in_(WORKING) | open_)
    for run in revision.lock_runs(change, None, runs.c.approved_at.is_not(None) & going):
        change.cancel(run, EVERYTHING_PAUSED)


def is_stopped_by_pause(conn: Connection, run: Run) -> bool:
    """Whether this is a one-off post whose turn has come while everything is paused."""
    return run.automation_id is None and run.approved_at is not None and is_all_paused(conn, run.owner_id)


def release(change: Change) -> None:
    """Restart the one-off posts that a pause stopped. The worker leaves out any account that is still paused."""
    if change.all_paused:
        return
    stopped = (runs.c.status == RunStatus.CANCELLED) & runs.c.code.in_([Code.EVERYTHING_PAUSED, Code.ACCOUNT_PAUSED])
    partly = runs.c.status.in_([*WORKING, RunStatus.POSTED]) & _having(publications.c.code == Code.ACCOUNT_PAUSED)
    recent = runs.c.scheduled_for > clock.now() - revision.RECENT
    for run in revision.lock_runs(change, None, runs.c.approved_at.is_not(None) & recent & (stopped | partly)):
        if run.ahead:
            work.start(change.conn, change.ctx, run, "Reopened.")
        elif run.status == RunStatus.CANCELLED:
            change.notes.append(Note(f"A pause outlasted {run.label}.", Step.PUBLISH_POST(run.id)))


def _having(which: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(publications.c.id).where(publications.c.run_id == runs.c.id, which).exists()


class Taken(NamedTuple):
    slot: datetime
    at: datetime  # after jitter


def take(change: Change, automation_id: str, post_id: str) -> Taken:
    """Give the post the automation's first slot that is not skipped and has nothing written for it."""
    conn, owner, now = change.conn, change.ctx.owner, clock.now()
    stored = saving.lock(change, [automation_id]).get(automation_id) or automations.get(conn, owner, automation_id)
    timetable = timetable_of(stored.automation)
    mine = select(runs.c.slot).where(runs.c.owner_id == owner, runs.c.automation_id == stored.id, runs.c.slot > now)
    untouched = runs.c.content.is_(None) & runs.c.asked_at.is_(None)
    free = (runs.c.status == RunStatus.CANCELLED) | ((runs.c.status == RunStatus.ACCEPTED) & untouched)
    used = set(conn.scalars(mine.where(~free)))
    for slot in instants(timetable, now + timetable.jitter + timedelta(seconds=1), now + SEARCHED):
        if slot not in used:
            taken = Reason(Code.SLOT_TAKEN, f"Its slot went to the one-off post {post_id}.", post_id)
            change.skip_slot(stored.automation, slot, taken)
            return Taken(slot, planned_runs(owner, stored.automation, slot)[0].scheduled_for)
    raise ConflictError(f"{stored.id} has no free slot in the next year. Give the post a time of its own.")


def give_back(change: Change, row: PostRow) -> None:
    """The automation posts in the slot after all, if it is live and the slot is still to come."""
    if row.slot_of is None or row.slot is None:  # a queue keeps its own account of slots
        return
    stored = saving.lock(change, [row.slot_of]).get(row.slot_of)
    change.conn.execute(update(posts).where(posts.c.id == row.id).values(slot_of=None, slot=None))
    for run in revision.lock_runs(change, row.slot_of, (runs.c.slot == row.slot) & (runs.c.target == row.id)):
        if run.ahead:
            why = Reason(Code.SLOT_MOVED, f"The one-off post {row.id} gave its slot back.")
            records.move(change.conn, run, RunStatus.CANCELLED, why)
    if stored and (same := stored.readable):
        revision.Revision(change, same, same, stored.live).apply()
