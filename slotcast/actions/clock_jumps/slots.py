"""Giving the scheduler back the slots that a later clock made it pass."""

from collections import Counter
from datetime import datetime

from sqlalchemy import Connection, delete, exists, select, update

from slotcast.batches import batches
from slotcast.reasons import Code
from slotcast.runs.planning import earliest_start
from slotcast.runs.records import Run
from slotcast.slots import Timetable, next_instant
from slotcast.store.tables import automations, events, jobs, publications, runs


def rewind_cursors(conn: Connection, now: datetime, oldest: datetime) -> None:
    """A cursor may go back freely, since a slot that has a run gets no second one."""
    for row in conn.execute(select(automations).where(automations.c.armed_at.is_not(None)).with_for_update()).all():
        try:
            timetable = Timetable.from_text(row.timetable)
            slot = next_instant(timetable, oldest - timetable.jitter)
            values = {"next_slot": slot, "next_due_at": earliest_start(timetable, row.lead_minutes, slot)}
        except (KeyError, ValueError):  # left due at once, for the scheduler to report
            slot, values = None, {"next_due_at": now}
        if slot and row.next_slot and row.next_slot < slot:  # the scheduler has yet to report those before
            continue
        if row.armed_at > now:  # `watch._rearm` needs the time that is replaced here
            values |= {"armed_at": now, "updated_at": max(row.armed_at, row.updated_at)}
        conn.execute(update(automations).filter_by(owner_id=row.owner_id, id=row.id).values(values))


def reopen_missed(conn: Connection, now: datetime, oldest: datetime) -> tuple[list[Run], Counter[str]]:
    """Forget the runs that only say of a slot to come that it was missed. Count by owner those that really were."""
    untouched = runs.c.content.is_(None), ~exists().where(publications.c.run_id == runs.c.id)
    missed = select(runs).where(runs.c.status == "missed", runs.c.code == Code.MISSED, runs.c.created_at > now)
    found = [Run(*row) for row in conn.execute(missed.where(*untouched).with_for_update())]
    its_own = automations.c.owner_id == runs.c.owner_id, automations.c.id == runs.c.automation_id
    fires_late = exists().where(
        *its_own, automations.c.armed_at <= runs.c.scheduled_for, runs.c.scheduled_for >= oldest
    )
    to_come = {
        row.id: Run(*row) for row in conn.execute(missed.where(*untouched, (runs.c.scheduled_for > now) | fires_late))
    }
    for ids in batches(list(to_come)):
        conn.execute(delete(jobs).where(jobs.c.subject.in_(ids)))
        conn.execute(delete(events).where(events.c.run_id.in_(ids)))
        conn.execute(delete(runs).where(runs.c.id.in_(ids)))
    return list(to_come.values()), Counter(run.owner_id for run in found if run.id not in to_come)
