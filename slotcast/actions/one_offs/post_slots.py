"""A one-off post in an automation's slot. The slot is skipped for as long as the post has it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select, update

from slotcast import clock
from slotcast.actions.edits import revision, saving
from slotcast.actions.edits.change import Change, planned_runs
from slotcast.errors import ConflictError
from slotcast.reasons import Code, Reason
from slotcast.runs import records
from slotcast.slots import Timetable, instants
from slotcast.store import automations
from slotcast.store.post_tables import posts
from slotcast.store.posts import PostRow
from slotcast.store.tables import runs

SEARCHED = timedelta(days=366)


class Taken(NamedTuple):
    slot: datetime
    at: datetime  # after jitter


def take(change: Change, automation_id: str, post_id: str) -> Taken:
    """The first slot that is not skipped, and for which nothing has been written."""
    conn, owner, now = change.conn, change.ctx.owner, clock.now()
    stored = saving.lock(change, [automation_id]).get(automation_id) or automations.get(conn, owner, automation_id)
    timetable = Timetable.of(stored.automation.schedule)
    mine = select(runs.c.slot).where(runs.c.owner_id == owner, runs.c.automation_id == stored.id, runs.c.slot > now)
    untouched = runs.c.content.is_(None) & runs.c.asked_at.is_(None)
    free = (runs.c.status == "cancelled") | ((runs.c.status == "accepted") & untouched)
    used = set(conn.scalars(mine.where(~free)))
    for slot in instants(timetable, now + timetable.jitter + timedelta(seconds=1), now + SEARCHED):
        if slot not in used:
            taken = Reason(Code.SLOT_TAKEN, f"Its slot went to the one-off post {post_id}.", post_id)
            change.skip_slot(stored.automation, slot, taken)
            return Taken(slot, planned_runs(owner, stored.automation, slot)[0].scheduled_for)
    raise ConflictError(f"{stored.id} has no free slot in the next year. Give the post a time of its own.")


def give_back(change: Change, row: PostRow) -> None:
    """The automation posts in the slot after all, if it is live and the slot is still to come."""
    if row.slot_of is None:
        return
    stored = saving.lock(change, [row.slot_of]).get(row.slot_of)
    change.conn.execute(update(posts).where(posts.c.id == row.id).values(slot_of=None, slot=None))
    for run in revision.lock_runs(change, row.slot_of, (runs.c.slot == row.slot) & (runs.c.target == row.id)):
        if run.ahead:
            records.move(
                change.conn, run, "cancelled", Reason(Code.SLOT_MOVED, f"The one-off post {row.id} gave its slot back.")
            )
    if stored and (same := stored.readable):
        revision.Revision(change, same, same, stored.live).apply()
