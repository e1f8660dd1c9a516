"""The calendar: one entry per slot. All slots are counted, and only those shown get details."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import select

from slotcast import choices
from slotcast.choices import Action, Standing
from slotcast.context import Context
from slotcast.lifecycle.caps import Caps
from slotcast.lifecycle.change import STOPPED, planned_runs
from slotcast.runs.planning import NewRun
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Time, View
from slotcast.slots import next_instant, timetable_of
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import MILLISECOND, instant_of, millis, runs
from slotcast.store.tables.one_offs import queued
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.errors import InputError, Problem
from slotcast.support.reasons import Code
from slotcast.views import listings
from slotcast.views.calendar_slots import Filter as Filter
from slotcast.views.calendar_slots import Finder, Slot
from slotcast.views.calendar_slots import TooManySlots as TooManySlots
from slotcast.views.states import State

LONGEST_WINDOW = timedelta(days=100)
MOST_SLOTS = 200_000  # still to come, in one window
FIRST_STRETCH = timedelta(hours=1)
GROWTH = 6
MOST_NAMED = 5


class UpcomingSlot(View):
    slot: Time
    scheduled_for: Time
    account: str | None
    timezone: str


class Entry(View):
    automation_id: str
    queue: str | None = Field(default=None, description="Of a one-off post that stands in one")
    account: str | None = Field(description="Set when each account has a run of its own")
    accounts: list[str]
    slot: Time | None = Field(description="Before jitter; null for a post made by hand")
    scheduled_for: Time = Field(description="For a late post, the time that it was handed over for")
    state: State
    run_id: str | None = Field(description="Null until the scheduler has reached the slot")
    status: RunStatus | None = Field(description="The run's own status")
    actions: list[Action] = Field(description="What you may do with its run now")
    may_be_out: bool = Field(description="A post of it failed, but may be public all the same")
    reason: str | None
    text: str | None = Field(description="The first slide or post")
    thumbnail: str | None = Field(description="The media key of the first slide")


class Day(View):
    date: date
    total: int
    counts: dict[State, int]
    entries: list[Entry]


def entries(ctx: Context, start: datetime, end: datetime, which: Filter, limit: int, offset: int = 0) -> list[Entry]:
    """The first of what goes or went out in `[start, end)`, in order."""
    start, end = _window(start, end)
    with ctx.db.connect() as conn:
        finder = Finder(conn, ctx, which, MOST_SLOTS)
        slots = (slot for near, far in _stretches(end - start) for slot in finder.between(start + near, start + far))
        return _detailed(finder, list(islice(slots, offset, offset + limit)))


def latest(ctx: Context, start: datetime, end: datetime, which: Filter, limit: int) -> list[Entry]:
    """The last of them, in order."""
    start, end = _window(start, end)
    with ctx.db.connect() as conn:
        finder = Finder(conn, ctx, which, MOST_SLOTS)
        slots = (slot for near, far in _stretches(end - start) for slot in finder.between(end - far, end - near)[::-1])
        return _detailed(finder, list(islice(slots, limit))[::-1])


def upcoming(automation: Automation, count: int) -> list[UpcomingSlot]:
    """The next slots of an automation that need not be saved or live."""
    timetable, now = timetable_of(automation), clock.now()
    found: list[NewRun] = []
    slot = next_instant(timetable, now - timetable.jitter)
    while slot and len(found) < count:
        found += [run for run in planned_runs("", automation, slot) if run.scheduled_for > now]
        slot = next_instant(timetable, slot + MILLISECOND)
    return [
        UpcomingSlot(
            slot=run.slot,
            scheduled_for=run.scheduled_for,
            account=run.account or None,
            timezone=timetable.for_account(run.account).timezone,
        )
        for run in sorted(found, key=lambda run: run.scheduled_for)[:count]
    ]


def caps_of(ctx: Context, automation: Automation) -> Caps:
    return ctx.db.call(Caps.load, ctx.owner, automation.accounts)


def days(ctx: Context, first: date, count: int, zone: ZoneInfo, which: Filter, shown: int) -> list[Day]:
    """For each local day, how many slots are in each state, and its first few entries."""
    midnights = [datetime.combine(first + timedelta(days=number), time(), zone) for number in range(count + 1)]
    with ctx.db.connect() as conn:
        finder = Finder(conn, ctx, which, MOST_SLOTS)
        slots = finder.between(*_window(midnights[0], midnights[-1]))
        cuts = [bisect_left(slots, (millis(midnight),)) for midnight in midnights]
        by_day = [slots[low:high] for low, high in pairwise(cuts)]
        details = iter(_detailed(finder, [slot for own in by_day for slot in own[:shown]]))
    return [
        Day(
            date=day.date(),
            total=len(own),
            counts=Counter(slot.state for slot in own),
            entries=list(islice(details, min(shown, len(own)))),
        )
        for day, own in zip(midnights, by_day, strict=False)
    ]


def _window(start: datetime, end: datetime) -> tuple[datetime, datetime]:
    """In UTC, where adding an hour is not bent by daylight saving."""
    if not timedelta() <= end - start <= LONGEST_WINDOW:
        raise InputError([Problem("to", f"must be after `from`, by at most {LONGEST_WINDOW.days} days")])
    return start.astimezone(UTC), end.astimezone(UTC)


def _stretches(span: timedelta) -> Iterator[tuple[timedelta, timedelta]]:
    """Ever longer parts of a window, so that a page of entries costs about what it shows."""
    near, far = timedelta(), FIRST_STRETCH
    while near < span:
        yield near, min(far, span)
        near, far = far, far * GROWTH


def _detailed(finder: Finder, slots: Sequence[Slot]) -> list[Entry]:
    conn, run_ids = finder.conn, [slot.run_id for slot in slots if slot.run_id]
    queries = (select(runs).where(runs.c.id.in_(batch)) for batch in batches(run_ids, listings.BATCH))
    made = choices.standings(conn, finder.ctx, [Run(*row) for query in queries for row in conn.execute(query)])
    named = listings.accounts_of(conn, finder.owner, finder.known, {slot.automation_id for slot in slots})
    one_offs = batches([slot.run_id for slot in slots if not slot.automation_id])
    places = select(queued.c.id, queued.c.automation_id)
    queues = {id_: queue for ids in one_offs for id_, queue in conn.execute(places.where(queued.c.id.in_(ids)))}
    entries = [
        _entry(each, made.get(each.run_id), named[each.automation_id], queues.get(each.run_id)) for each in slots
    ]
    delays = listings.delays(conn, [now.run for now in made.values()])
    too_late = [id_ for id_, now in made.items() if any(pub.code == Code.WITHDRAWN_TOO_LATE for pub in now.pubs)]
    sent = listings.publications_of(conn, too_late)
    for slot, entry in zip(slots, entries, strict=True):
        _note_caps(finder, slot, entry, made.get(slot.run_id))
        if now := made.get(slot.run_id):
            entry.reason = listings.LINGERS if now.lingers else delays.get(slot.run_id, entry.reason)
            if earlier := listings.sent_instead(sent[slot.run_id], now.content.text):
                entry.text, entry.thumbnail = earlier, None
    return entries


def _note_caps(finder: Finder, slot: Slot, entry: Entry, now: Standing | None) -> None:
    """Say which accounts are left out, and list only the others for a post that goes to some."""
    if why := finder.queue_reasons.get((slot.automation_id, slot.slot)):
        full = {"": why}
    elif now and (now.pubs or now.run.status in STOPPED):
        full = {pub.account.lower(): pub.why for pub in now.pubs if pub.why and pub.code == Code.LEFT_OUT}
    else:
        full = finder.caps.of_turn((slot.automation_id, slot.slot, slot.account)) if slot.slot else {}
    if full and not (now and now.run.code == Code.LEFT_OUT):
        whys = [why.text for why in islice(full.values(), MOST_NAMED)]
        entry.reason = " ".join(filter(None, [entry.reason if entry.state != "left_out" else "", *whys]))
        if entry.state != "left_out":
            entry.accounts = [name for name in entry.accounts if name.lower() not in full]


def _entry(slot: Slot, now: Standing | None, named: list[str], queue: str | None) -> Entry:
    run, pubs = now.run if now else None, now.pubs if now else []
    faults = (f"{pub.account}: {pub.reason}" for pub in pubs if pub.status == PubStatus.FAILED)
    one_off = [account.name for account in now.targets or ()] if now and not slot.automation_id else []
    return Entry(
        automation_id=slot.automation_id,
        queue=queue,
        account=slot.account or None,
        accounts=one_off or [pub.account for pub in pubs] or ([slot.account] if slot.account else named),
        slot=instant_of(slot.slot) if slot.slot else None,
        scheduled_for=instant_of(slot.at),
        state=slot.state,
        run_id=slot.run_id or None,
        status=run.status if run else None,
        reason=(run.reason or " ".join(faults) or None) if run else None,
        actions=now.actions if now else [],
        may_be_out=any(pub.may_be_out for pub in pubs),
        text=next(iter(now.content.parts), None) if now else None,
        thumbnail=next((keys[0] for keys in now.content.slide_files.values() if keys), None) if now else None,
    )
