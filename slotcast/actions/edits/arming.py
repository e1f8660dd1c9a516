"""Taking all of an owner's automations off the scheduler and putting them back, in bulk."""

from datetime import datetime

from sqlalchemy import select, update

from slotcast import clock
from slotcast.actions.edits import saving
from slotcast.actions.edits.change import Change
from slotcast.actions.edits.saving import IDLE, Cursor
from slotcast.batches import IN_A_STATEMENT, batches
from slotcast.slots import Timetable
from slotcast.store import bulk
from slotcast.store.automations import Stored, is_switched_on
from slotcast.store.tables import automations

row = automations.c


def disarm_all(change: Change) -> None:
    """A slot that is past already gets its run first, so that it ends with a reason like any other."""
    now = clock.now()
    live = row.owner_id == change.ctx.owner, row.armed_at.is_not(None)
    due = select(row.id).where(*live, row.next_due_at <= now).with_for_update()
    for ids in batches(change.conn.scalars(due).all()):
        saving.settle(change, dict.fromkeys(ids, 0), now)
    change.conn.execute(update(automations).where(*live).values(IDLE._asdict()))


def arm_all(change: Change) -> None:
    conn, owner, now, after = change.conn, change.ctx.owner, clock.now(), ""
    idle = select(automations).where(row.owner_id == owner, row.armed_at.is_(None))
    page = idle.order_by(row.id).limit(IN_A_STATEMENT)
    while rows := conn.execute(page.where(row.id > after)).all():
        on = [each for each in rows if (heading := Stored.of(each).heading) and is_switched_on(heading)]
        cursors = [(owner, each.id, *_cursor(each.timetable, each.lead_minutes, now)) for each in on]
        bulk.update_each(conn, automations, ("owner_id", "id", *Cursor._fields), cursors)
        after = rows[-1].id


def _cursor(timetable: str, lead_minutes: int, now: datetime) -> Cursor:
    try:
        return Cursor.armed(Timetable.from_text(timetable), lead_minutes, now)
    except (KeyError, ValueError):  # left due at once, for the scheduler to report
        return Cursor(now, now, now)
