"""From a schedule to UTC slots: pure, and the one implementation behind the scheduler, calendar and previews."""

from slotcast.slots.projection import Slot, instants, jittered, next_instant, seed_for, slots_between
from slotcast.slots.timetable import Timetable, timetable_of

__all__ = ["Slot", "Timetable", "instants", "jittered", "next_instant", "seed_for", "slots_between", "timetable_of"]
