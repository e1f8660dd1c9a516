"""What the worker does for queues: bringing evergreen posts back, and saying once that a queue is running dry."""

from datetime import datetime, timedelta
from itertools import islice
from secrets import token_hex

from sqlalchemy import Connection, delete, func, insert, select, update

from slotcast.context import Context
from slotcast.lifecycle import queue_line, queues
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.withdrawals import changing
from slotcast.runs import notices, records
from slotcast.slots import Timetable
from slotcast.slots.openings import midnight
from slotcast.store import automations
from slotcast.store.automations import Stored
from slotcast.store.database import upsert
from slotcast.store.posts import row_of
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import publications, runs
from slotcast.store.tables.one_offs import dry_queues, posts, queued
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.reasons import Code

WARNING = timedelta(days=3)
STILL_FILLING = timedelta(hours=1)  # whoever has just added a post knows how long the queue is


def tend(ctx: Context, automation_id: str) -> None:
    with changing(ctx) as change:
        stored = automations.find(change.conn, ctx.owner, automation_id)
        if not (stored and stored.readable and stored.readable.is_queue):
            return
        _bring_back(change, stored)
        change.queues.add(stored.id)
        queues.arrange_touched(change)
        if stored.live:
            _warn_if_dry(change, stored)


def _bring_back(change: Change, stored: Stored) -> None:
    """Give each evergreen post that has gone out a repeat, which is evergreen in its place."""
    timetable, pub = Timetable.of(stored.automation.schedule), publications.c
    published = select(pub.id).where(pub.run_id == runs.c.id, pub.status == PubStatus.PUBLISHED)
    latest = select(func.max(pub.published_at)).where(pub.run_id == runs.c.id).scalar_subquery()
    evergreen = select(runs.c.id, queued.c.evergreen_days, latest).join(queued, queued.c.id == runs.c.id)
    own = queued.c.owner_id == change.ctx.owner, queued.c.automation_id == stored.id
    out = queued.c.evergreen_days.is_not(None), published.exists() | (runs.c.code == Code.BY_HAND)
    for id_, days, at in change.conn.execute(evergreen.where(*own, *out).order_by(queued.c.place)).all():
        rested = midnight(timetable, timetable.local_day(at or clock.now()) + timedelta(days=days))
        queues.join(change, stored.id, _copy(change.conn, id_), evergreen_days=days, rests_until=rested)
        change.conn.execute(update(queued).where(queued.c.id == id_).values(evergreen_days=None))


def _copy(conn: Connection, post_id: str) -> str:
    """It shares the original's folder, whose files stay while either needs them."""
    run, id_, now = records.lock(conn, post_id), token_hex(10), clock.now()
    conn.execute(insert(posts).values(row_of(conn, post_id)._replace(id=id_)._asdict()))
    same = {"owner_id": run.owner_id, "kind": run.kind, "content": run.content, "media_at": run.media_at and now}
    times = dict.fromkeys(("created_at", "approved_at", "asked_at"), now)
    conn.execute(insert(runs).values(id=id_, status=RunStatus.ACCEPTED, **same, **times))
    records.note_each(conn, run.owner_id, [id_], f"Queued as a repeat of the evergreen post {post_id}.")
    return id_


def _warn_if_dry(change: Change, stored: Stored) -> None:
    conn, owner, now = change.conn, change.ctx.owner, clock.now()
    timetable, own = Timetable.of(stored.automation.schedule), {"owner_id": owner, "automation_id": stored.id}
    line = queue_line.read(conn, owner, stored.id)
    fresh = sum(not each.rests_until for each in line.waiting)
    after_them = next(islice(line.openings(conn, owner, stored.id, timetable), fresh, None), None)
    if after_them is None or after_them.scheduled_for > now + WARNING:
        conn.execute(delete(dry_queues).filter_by(**own))
        return
    empty = next(queue_line.free_slots(conn, owner, stored.id, timetable, now)).scheduled_for
    added = _last_added(conn, owner, stored.id)
    if empty > now + WARNING or added is None or added > now - STILL_FILLING:
        return
    if conn.scalar(upsert(conn, dry_queues).values(own).on_conflict_do_nothing().returning(dry_queues.c.owner_id)):
        local = f"{empty.astimezone(timetable.zone):%a %d %b at %H:%M} ({timetable.timezone})"
        text = Note(f"The queue {stored.id} is running dry: it has no post for {local}.", Step.ADD_TO_QUEUE(stored.id))
        notices.alert(conn, change.ctx, f"dry:{stored.id}:{clock.iso(now)}", text)


def _last_added(conn: Connection, owner: str, automation_id: str) -> datetime | None:
    own = queued.c.owner_id == owner, queued.c.automation_id == automation_id, queued.c.rests_until.is_(None)
    added = select(func.max(runs.c.created_at)).join(queued, queued.c.id == runs.c.id)
    last: datetime | None = conn.scalar(added.where(*own))
    return last
