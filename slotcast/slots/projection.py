"""Slots and their jitter. Inside this module an instant is whole seconds since 1970."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from hashlib import sha256
from itertools import pairwise
from math import ceil, inf
from typing import NamedTuple

from slotcast.slots.offsets import DAY, weeks
from slotcast.slots.timetable import Timetable
from slotcast.support import clock
from slotcast.support.errors import InputError, Problem

MAX_WINDOW = timedelta(days=370)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Slot(NamedTuple):
    slot: datetime
    """The instant before jitter: the slot's identity."""
    scheduled_for: datetime
    """When the post goes out."""


def _seconds(instant: datetime) -> int:
    # Subtraction refuses a naive datetime, which `timestamp()` would read in the host's zone.
    return ceil((instant - _EPOCH).total_seconds())


def _blacked_out(timetable: Timetable, instant: int, offset: int) -> bool:
    # The two days differ only when daylight saving moves a time past midnight.
    written, actual = datetime.fromtimestamp(instant + offset, UTC), datetime.fromtimestamp(instant, timetable.zone)
    return written.date() in timetable.blackouts or actual.date() in timetable.blackouts


def _firings(timetable: Timetable, start: int, end: int) -> list[int]:
    """The instants in `[start, end)` that the rows name. This is the scheduler's inner loop, hence the bare style."""
    timezone, times, _, _, blackouts, _ = timetable
    found: list[int] = []
    for monday, low, high, offset in weeks(timezone, start, end):
        for second in times[bisect_left(times, low) : bisect_left(times, high)]:
            if not (blackouts and _blacked_out(timetable, monday + second, offset)):
                found.append(monday + second)
    return sorted(set(found)) if len(found) > 1 else found


def _slots(timetable: Timetable, start: int, end: int) -> list[int]:
    if timetable.zones:
        zones = {zone for _, zone in timetable.zones}
        return sorted({slot for zone in zones for slot in _slots(timetable.in_zone(zone), start, end)})
    gap = timetable.gap_seconds
    if not gap:
        return _firings(timetable, start, end)
    # Rows are a gap apart on the clock, but a night that loses an hour can bring two closer. The later one gives way.
    firings = _firings(timetable, start - gap, end)
    return [this for last, this in pairwise([start - gap, *firings]) if this >= start and this - last >= gap]


def instants(timetable: Timetable, start: datetime, end: datetime) -> Sequence[datetime]:
    """The slots in `[start, end)`, before jitter, in UTC and in order."""
    found = _slots(timetable, _seconds(start), _seconds(end))
    return [datetime.fromtimestamp(instant, UTC) for instant in found] if found else ()


def next_instant(timetable: Timetable, at_or_after: datetime) -> datetime | None:
    """The first slot from then on, before jitter; None if no row is enabled."""
    start = _seconds(at_or_after)
    while timetable.times:
        if found := _slots(timetable, start, start + DAY):
            return datetime.fromtimestamp(found[0], UTC)
        start += DAY
    return None


def _room(timetable: Timetable, slot: int) -> tuple[int, int]:
    """How many seconds earlier and later than `slot` its post may go."""
    jitter, gap = timetable.jitter_seconds, timetable.gap_seconds
    if not (gap or timetable.blackouts):
        return jitter, jitter
    earliest, latest = -inf, inf
    if gap:
        # Neighbours share the slack between them equally, so neither needs to know the other's draw.
        reach = gap + 2 * jitter
        if before := _slots(timetable, slot - reach, slot):
            earliest = slot - (slot - before[-1] - gap) // 2
        if after := _slots(timetable, slot + 1, slot + reach):
            latest = slot + (after[0] - slot - gap) // 2
    if timetable.blackouts:
        today = datetime.fromtimestamp(slot, timetable.zone).date()
        tomorrow = today + timedelta(days=1)
        if today - timedelta(days=1) in timetable.blackouts:
            earliest = max(earliest, _seconds(datetime.combine(today, time(), timetable.zone)))
        if tomorrow in timetable.blackouts:
            latest = min(latest, _seconds(datetime.combine(tomorrow, time(), timetable.zone)) - 1)
    return int(max(0, min(jitter, slot - earliest))), int(max(0, min(jitter, latest - slot)))


def seed_for(automation_id: str, account: str) -> str:
    """What a run's jitter is drawn from. `account` is empty unless each account has a run of its own."""
    return f"{automation_id}:{account.lower()}" if account else automation_id


def jittered(timetable: Timetable, seed: str, slot: datetime) -> datetime:
    """When the slot's post goes out, by the timetable of the run's own account."""
    if not timetable.jitter_seconds:
        return slot
    return datetime.fromtimestamp(jittered_second(timetable, seed, _seconds(slot)), UTC)


def jittered_second(timetable: Timetable, seed: str, slot: int) -> int:
    """Calendars have shown these instants, so the draw must stay the same in every release."""
    if not timetable.jitter_seconds:
        return slot
    earlier, later = _room(timetable, slot)
    draw = int.from_bytes(sha256(f"{seed}:{slot}".encode()).digest()[:8])
    return slot - earlier + draw % (earlier + later + 1)


def _check_window(start: datetime, end: datetime) -> None:
    for field, instant in (("from", start), ("to", end)):
        if instant.tzinfo is None:
            raise InputError([Problem(field, "has no time zone; add Z or an offset such as +08:00")])
        if instant.year not in clock.YEARS:
            raise InputError([Problem(field, clock.OUT_OF_YEARS)])
    span = end.astimezone(UTC) - start.astimezone(UTC)
    if span < timedelta():
        raise InputError([Problem("to", "is before the start of the window; swap them")])
    if span > MAX_WINDOW:
        raise InputError([Problem("to", f"one projection covers at most {MAX_WINDOW.days} days; ask for less")])


def slots_between(timetable: Timetable, seed: str, start: datetime, end: datetime) -> list[Slot]:
    """The slots whose identity lies in `[start, end)`, each with the time of its post."""
    _check_window(start, end)
    return [Slot(slot, jittered(timetable, seed, slot)) for slot in instants(timetable, start, end)]
