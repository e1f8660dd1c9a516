"""Reading a queue: the posts that stand in line, and the slots that are spoken for."""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from slotcast.accounts import directory, settings
from slotcast.lifecycle.caps import Caps
from slotcast.publish.ledger import Publication
from slotcast.slots import Timetable
from slotcast.slots.openings import openings
from slotcast.slots.projection import Slot
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import automation_accounts, publications, runs
from slotcast.store.tables.one_offs import queued
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

CLOSE = timedelta(minutes=3)  # any nearer to its time, and a post could not be withdrawn and replaced safely
TODAY = timedelta(days=2)  # reaches back to the start of the local day, whatever the zone and the jitter
PAUSES = (Code.QUEUE_PAUSED, Code.EVERYTHING_PAUSED, Code.ACCOUNT_PAUSED)

_PAUSED = (runs.c.status == RunStatus.CANCELLED) & runs.c.code.in_(PAUSES)
_GOING = runs.c.status.not_in([RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.MISSED])


class Member(NamedTuple):
    id: str
    place: int
    slot: datetime | None
    rests_until: datetime | None
    at: datetime | None
    status: RunStatus
    approved: bool

    @property
    def paused(self) -> bool:
        return self.status == RunStatus.CANCELLED


class Line(NamedTuple):
    waiting: list[Member]  # in order, with the repeats of evergreen posts last
    leaving: list[Member]  # not out, but too near their time to be given another
    used: set[datetime]  # the slots that no waiting post can have
    handed_over: set[str]  # the ids of the posts that have a publication to withdraw

    def openings(self, conn: Connection, owner: str, automation_id: str, timetable: Timetable) -> Iterator[Slot]:
        caps = _caps(conn, owner, automation_id, apart_from={each.id for each in self.waiting})
        slots = caps.share_out(openings(timetable, automation_id, self.used, clock.now() + CLOSE))
        return (slot for slot, left_out in slots if not left_out)


def _caps(conn: Connection, owner: str, automation_id: str, apart_from: Set[str] = set()) -> Caps:
    return Caps.load(conn, owner, _accounts(conn, owner, automation_id), apart_from)


def with_caps(conn: Connection, owner: str, ids: Sequence[str]) -> list[str]:
    """Those of these queues that post to an account with a cap or a ramp."""
    if not ids:
        return []
    known, own = directory.load(conn, owner), settings.with_limits(conn, owner, None)
    return [id_ for id_ in ids if any(own.of(each).limited for each in known.resolve(_accounts(conn, owner, id_)))]


def _accounts(conn: Connection, owner: str, automation_id: str) -> Sequence[str]:
    names = select(automation_accounts.c.account).filter_by(owner_id=owner, automation_id=automation_id)
    return conn.scalars(names).all()


def read(conn: Connection, owner: str, automation_id: str, lock: bool = False) -> Line:
    now, run = clock.now(), runs.c
    mine = queued.c.owner_id == owner, queued.c.automation_id == automation_id
    recent = run.scheduled_for.is_(None) | (run.scheduled_for > now - TODAY)
    query = select(*queued.c["id", "place", "slot", "rests_until"], run.scheduled_for, run.status)
    query = query.add_columns(run.approved_at.is_not(None)).join(runs, run.id == queued.c.id)
    query = query.where(*mine, _PAUSED | (_GOING & recent)).order_by(queued.c.place, queued.c.id)
    members = list(map(Member._make, conn.execute(query.with_for_update(of=runs) if lock else query).all()))
    # Read second: once the runs are locked, no worker can add to these.
    sent = select(publications).where(publications.c.run_id.in_(query.with_only_columns(queued.c.id).order_by(None)))
    pubs = [Publication(*row) for row in conn.execute(sent.where(publications.c.status != PubStatus.WITHDRAWN))]
    out = {pub.run_id for pub in pubs if pub.out or pub.may_be_out}
    line = Line([], [], _closed(conn, owner, automation_id, now - TODAY), {pub.run_id for pub in pubs})
    for each in members:
        by_hand = each.status == RunStatus.POSTED and each.id not in line.handed_over
        gone = by_hand or each.id in out
        if not gone and (each.paused or each.at is None or each.at > now + CLOSE):
            line.waiting.append(each)
            continue
        if not gone and each.at and each.at > now:
            line.leaving.append(each)
        if each.slot:
            line.used.add(each.slot)
    line.waiting.sort(key=lambda each: each.rests_until.timestamp() if each.rests_until else 0)
    return line


def free_slots(
    conn: Connection, owner: str, automation_id: str, timetable: Timetable, start: datetime
) -> Iterator[Slot]:
    """The slots from `start` on that a new post could have, without end."""
    return (slot for slot, left_out in empty_slots(conn, owner, automation_id, timetable, start) if not left_out)


def empty_slots(
    conn: Connection, owner: str, automation_id: str, timetable: Timetable, after: datetime
) -> Iterator[tuple[Slot, Reason | None]]:
    """The slots that no post has, without end, each with why a cap leaves it out."""
    start = max(after - TODAY, clock.now() + CLOSE)  # a day's earlier slots take its room first
    held = select(queued.c.slot).join(runs, runs.c.id == queued.c.id).where(_GOING, queued.c.slot > start - TODAY)
    held = held.where(queued.c.owner_id == owner, queued.c.automation_id == automation_id)
    used = {*conn.scalars(held), *_closed(conn, owner, automation_id, start - TODAY)}
    slots = _caps(conn, owner, automation_id).share_out(openings(timetable, automation_id, used, start))
    return (each for each in slots if each[0].scheduled_for > after)


def _closed(conn: Connection, owner: str, automation_id: str, since: datetime) -> set[datetime]:
    """The slots that a person skipped, and those that the automation filled before it became a queue."""
    own = select(runs.c.slot).where(runs.c.owner_id == owner, runs.c.automation_id == automation_id)
    return set(conn.scalars(own.where(runs.c.slot > since, _GOING | (runs.c.status == RunStatus.SKIPPED))))


def queue_of(conn: Connection, post_id: str) -> str | None:
    found: str | None = conn.scalar(select(queued.c.automation_id).where(queued.c.id == post_id))
    return found
