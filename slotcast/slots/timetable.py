"""A schedule compiled to plain numbers, which the scheduler can store and use without loading any model."""

from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from slotcast.schemas.zones import load_zone

if TYPE_CHECKING:
    from slotcast.schemas.schedule import Schedule

_NO_DATES: frozenset[date] = frozenset()


class Timetable(NamedTuple):
    timezone: str
    times: tuple[int, ...]
    """Seconds on the local clock from Monday 00:00, ascending."""
    jitter_seconds: int
    gap_seconds: int
    blackouts: frozenset[date]

    @staticmethod
    def of(schedule: "Schedule") -> "Timetable":
        """The enabled rows. Whether the schedule is paused is the caller's concern."""
        times = {second for row in schedule.posting_times if row.enabled for second in row.week_seconds()}
        return Timetable(
            schedule.timezone,
            tuple(sorted(times)),
            schedule.jitter_minutes * 60,
            schedule.min_gap_minutes * 60,
            frozenset(schedule.blackout_dates),
        )

    def to_text(self) -> str:
        """`zone|times|jitter|gap|blackouts`. Databases hold this text, so every release must go on reading it."""
        times, blackouts = (" ".join(map(str, values)) for values in (self.times, sorted(self.blackouts)))
        return f"{self.timezone}|{times}|{self.jitter_seconds}|{self.gap_seconds}|{blackouts}"

    @staticmethod
    def from_text(text: str) -> "Timetable":
        timezone, times, jitter, gap, blackouts = text.split("|")
        dates = frozenset(map(date.fromisoformat, blackouts.split())) if blackouts else _NO_DATES
        return Timetable(timezone, tuple(map(int, times.split())), int(jitter), int(gap), dates)

    @property
    def zone(self) -> ZoneInfo:
        return load_zone(self.timezone)

    @property
    def jitter(self) -> timedelta:
        """The furthest that a post can be from its slot."""
        return timedelta(seconds=self.jitter_seconds)

    def local_day(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()
