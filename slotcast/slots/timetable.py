"""A schedule compiled to plain numbers, which the scheduler can store and use without loading any model."""

import json
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from slotcast.schemas.zones import load_zone

if TYPE_CHECKING:
    from slotcast.schemas.automation import Automation
    from slotcast.schemas.schedule import Schedule

_NO_DATES: frozenset[date] = frozenset()


class Timetable(NamedTuple):
    timezone: str
    times: tuple[int, ...]
    """Seconds on the local clock from Monday 00:00, ascending."""
    jitter_seconds: int
    gap_seconds: int
    blackouts: frozenset[date]
    zones: tuple[tuple[str, str], ...] = ()
    """Each account, in lower case, with its own zone; empty if all share `timezone`. The slots are those of all."""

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
        """`zone|times|jitter|gap|blackouts[|zones]`. Databases hold this, so every release must go on reading it."""
        times, blackouts = (" ".join(map(str, values)) for values in (self.times, sorted(self.blackouts)))
        zones = f"|{json.dumps(self.zones)}" if self.zones else ""
        return f"{self.timezone}|{times}|{self.jitter_seconds}|{self.gap_seconds}|{blackouts}{zones}"

    @staticmethod
    def from_text(text: str) -> "Timetable":
        timezone, times, jitter, gap, blackouts, *rest = text.split("|", 5)
        dates = frozenset(map(date.fromisoformat, blackouts.split())) if blackouts else _NO_DATES
        zones = tuple(map(tuple, json.loads(rest[0]))) if rest else ()
        return Timetable(timezone, tuple(map(int, times.split())), int(jitter), int(gap), dates, zones)

    def in_zone(self, timezone: str) -> "Timetable":
        return self._replace(timezone=timezone, zones=())

    def for_account(self, account: str) -> "Timetable":
        return self.in_zone(dict(self.zones).get(account.lower(), self.timezone)) if self.zones else self

    def by_zone(self, accounts: Iterable[str]) -> dict["Timetable", list[str]]:
        """The accounts that share a clock, each lot under its own timetable."""
        zones, found = dict(self.zones), dict[str, list[str]]()
        for account in accounts:
            found.setdefault(zones.get(account.lower(), self.timezone), []).append(account)
        return {self.in_zone(zone): own for zone, own in found.items()}

    @property
    def zone(self) -> ZoneInfo:
        return load_zone(self.timezone)

    @property
    def jitter(self) -> timedelta:
        """The furthest that a post can be from its slot."""
        return timedelta(seconds=self.jitter_seconds)

    def local_day(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()


def timetable_of(automation: "Automation") -> Timetable:
    """Its schedule, with the zones that its accounts have of their own."""
    timetable = Timetable.of(automation.schedule)
    variants = automation.variants() if automation.overrides else ()
    own = {account.lower(): each.schedule.timezone for each in variants for account in each.accounts}
    if all(zone == timetable.timezone for zone in own.values()):
        return timetable
    return timetable._replace(zones=tuple(sorted(own.items())))
