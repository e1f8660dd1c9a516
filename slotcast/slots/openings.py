"""The slots that a queue can give to its posts."""

from collections import Counter
from collections.abc import Iterator, Set
from datetime import date, datetime, time, timedelta
from itertools import groupby

from slotcast.slots.projection import Slot, instants, jittered
from slotcast.slots.timetable import Timetable

_STRIDE = timedelta(days=14)


def midnight(timetable: Timetable, day: date) -> datetime:
    return datetime.combine(day, time(), timetable.zone)


def openings(timetable: Timetable, seed: str, used: Set[datetime], after: datetime) -> Iterator[Slot]:
    """The unused slots whose time is later than `after`, in order and without end, unless the timetable has none.

    A day never gets more posts than it has slots, so one that was used at 12:00 still counts after a move to 15:00.
    """
    spent, first = Counter(map(timetable.local_day, used)), timetable.local_day(after - timetable.jitter)
    while timetable.times:
        stretch = instants(timetable, midnight(timetable, first), midnight(timetable, first + _STRIDE))
        for day, group in groupby(stretch, timetable.local_day):
            slots = list(group)
            unused = (Slot(slot, jittered(timetable, seed, slot)) for slot in slots if slot not in used)
            ahead = [each for each in unused if each.scheduled_for > after]
            yield from ahead[max(0, len(ahead) + spent[day] - len(slots)) :]
        first += _STRIDE
