"""Giving a queue's posts its slots, in order. Every change that touches a queue ends with this."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import repeat

from sqlalchemy import Connection, delete, func, insert, select, update

from slotcast.accounts import directory
from slotcast.jobs import queue as job_queue
from slotcast.lifecycle import queue_line
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.queue_line import Line, Member
from slotcast.publish import ledger
from slotcast.runs import records, work
from slotcast.slots import Timetable
from slotcast.slots.projection import Slot
from slotcast.store import automations as store
from slotcast.store import bulk
from slotcast.store.automations import Stored
from slotcast.store.database import reason_columns
from slotcast.store.states import RunStatus
from slotcast.store.tables import automations, runs
from slotcast.store.tables.one_offs import dry_queues, posts, queued
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

MOVED = Reason(Code.SLOT_MOVED, "It moved to another slot of its queue.")
SCHEDULED = Reason(Code.STARTED, "Scheduled.")
PAUSED = Reason(Code.QUEUE_PAUSED, "It keeps its place in the queue, and gets a slot when the pause ends.")
DELETED = Reason(Code.AUTOMATION_DELETED, "Its queue was deleted.")

Move = tuple[Member, Slot | None]


def ids(conn: Connection, owner: str, among: Sequence[str] | None = None) -> list[str]:
    own = select(automations.c.id).filter_by(source="queue", owner_id=owner).order_by(automations.c.id)
    return list(conn.scalars(own if among is None else own.where(automations.c.id.in_(among))))


def touch_all(change: Change) -> None:
    change.queues.update(ids(change.conn, change.ctx.owner))


def join(
    change: Change,
    automation_id: str,
    post_id: str,
    top: bool = False,
    evergreen_days: int | None = None,
    rests_until: datetime | None = None,
) -> None:
    """Put the post in line. It gets its slot when the queue is arranged."""
    edge = select(func.min(queued.c.place) - 1 if top else func.max(queued.c.place) + 1)
    place = change.conn.scalar(edge.filter_by(owner_id=change.ctx.owner, automation_id=automation_id)) or 0
    row = {"id": post_id, "owner_id": change.ctx.owner, "automation_id": automation_id, "place": place}
    change.conn.execute(insert(queued).values(**row, evergreen_days=evergreen_days, rests_until=rests_until))
    change.queues.add(automation_id)


def leave(change: Change, post_id: str) -> int | None:
    """Take the post out of any queue. Returns the days after which it would have come back."""
    row = change.conn.execute(delete(queued).where(queued.c.id == post_id).returning(queued)).first()
    if row:
        change.queues.add(row.automation_id)
    return row.evergreen_days if row else None


def require_empty(change: Change, automation_id: str) -> None:
    """For a queue that is to write its own posts, which would land beside the queued ones."""
    line = queue_line.read(change.conn, change.ctx.owner, automation_id)
    if left := len(line.waiting) + len(line.leaving):
        text = f"{automation_id} has to stay a queue while it holds {counted(left, 'post')}. Move or cancel them first."
        raise ConflictError(Note(text, Step.QUEUE(automation_id)))


def arrange_touched(change: Change) -> None:
    found = store.by_id(change.conn, change.ctx.owner, change.queues) if change.queues else {}
    for id_ in sorted(change.queues):
        stored = found.get(id_)
        if stored is None or (stored.readable and not stored.readable.is_queue):
            _dissolve(change, id_)
        elif stored.readable:
            _arrange(change, stored)
    change.queues.clear()


def _arrange(change: Change, stored: Stored) -> None:
    line = queue_line.read(change.conn, change.ctx.owner, stored.id, lock=True)
    timetable = Timetable.of(stored.automation.schedule)
    if stored.live:
        slots = line.openings(change.conn, change.ctx.owner, stored.id, timetable)
        moves = list(_slots_for(line.waiting, slots, _on_paused_accounts(change, stored)))
    else:
        moves = list(zip([*line.leaving, *line.waiting], repeat(None)))
    moves = [(each, new) for each, new in moves if not _is_settled(each, new)]
    _apply(change, line, moves, RunStatus.CANCELLED, PAUSED)
    if moved := sum(bool(each.at and each.slot and new) for each, new in moves):
        change.notes.append(f"{counted(moved, 'post')} of {stored.id} got a new time.")


def _slots_for(waiting: Sequence[Member], slots: Iterator[Slot], held_back: set[str]) -> Iterator[Move]:
    for each in waiting:
        rested = (new for new in slots if new.slot >= each.rests_until) if each.rests_until else slots
        yield each, None if each.id in held_back else next(rested, None)


def _is_settled(member: Member, new: Slot | None) -> bool:
    if new is None:
        return member.at is None and (member.paused or not member.approved)
    return (member.slot, member.at) == new and not member.paused


def _on_paused_accounts(change: Change, stored: Stored) -> set[str]:
    """The posts that have no account to go to for now. They would only waste their slots."""
    known = directory.load(change.conn, change.ctx.owner)
    if not known.paused:
        return set()
    is_paused = cache(lambda name: known.is_paused(known.find(name)))
    own = select(posts.c.id, posts.c.accounts).join(queued, queued.c.id == posts.c.id)
    rows = change.conn.execute(own.where(queued.c.owner_id == change.ctx.owner, queued.c.automation_id == stored.id))
    return {id_ for id_, names in rows if all(map(is_paused, names))}


def _apply(change: Change, line: Line, moves: Sequence[Move], without_slot: RunStatus, why: Reason) -> None:
    """One post at the top can move thousands, so all but the withdrawals are written in bulk."""
    conn, owner = change.conn, change.ctx.owner
    for each, new in moves:
        if each.id in line.handed_over:
            _withdraw(change, each.id, MOVED if new else why)
    bulk.update_each(conn, queued, ("id", "slot"), [(each.id, new and new.slot) for each, new in moves])
    times = [(each.id, new and new.scheduled_for) for each, new in moves]
    bulk.update_each(conn, runs, ("id", "scheduled_for"), times)
    approved = [(each, new) for each, new in moves if each.approved]  # the rest are drafts, which only change time
    started = [each.id for each, new in approved if new and each.status != RunStatus.ACCEPTED]
    _set_status(conn, started, RunStatus.ACCEPTED, SCHEDULED)
    _set_status(conn, [each.id for each, new in approved if not new], without_slot, why)
    job_queue.drop(conn, [work.post_job_id(owner, each.id) for each, _ in approved])
    due, now = {each.id: new.scheduled_for for each, new in approved if new}, clock.now()
    jobs = [work.post_job(owner, id_, at, max(at - work.POST_LEAD, now)) for id_, at in due.items()]
    job_queue.enqueue(conn, jobs, change.ctx.functions.worker.max_attempts)


def _withdraw(change: Change, post_id: str, reason: Reason) -> None:
    pubs = ledger.publications_of(change.conn, post_id)
    change.withdraw(records.lock(change.conn, post_id), pubs, reason)
    if reason is MOVED:
        change.resent.update(pub.id for pub in pubs)


def _set_status(conn: Connection, ids: Sequence[str], status: RunStatus, reason: Reason) -> None:
    """Only for the statuses that any run can move to."""
    approval = {"approved_at": None} if status == RunStatus.DRAFT else {"asked_at": clock.now()}
    for some in batches(ids):
        conn.execute(
            update(runs).where(runs.c.id.in_(some)).values(status=status, **reason_columns(reason), **approval)
        )


def _dissolve(change: Change, automation_id: str) -> None:
    """The posts of a queue that is gone are kept as drafts."""
    conn, owner = change.conn, change.ctx.owner
    line = queue_line.read(conn, owner, automation_id, lock=True)
    if left := [*line.leaving, *line.waiting]:
        _apply(change, line, list(zip(left, repeat(None))), RunStatus.DRAFT, DELETED)
        change.notes.append(Note(f"Kept {counted(len(left), 'post')} of {automation_id} as drafts.", Step.POSTS()))
    own = {"owner_id": owner, "automation_id": automation_id}
    conn.execute(update(posts).where(posts.c.id.in_(select(queued.c.id).filter_by(**own))).values(slot_of=None))
    for table in (queued, dry_queues):
        conn.execute(delete(table).filter_by(**own))
