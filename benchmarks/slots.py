"""Slots of 100,000 different schedules in one 40-minute window, beside cronsim."""

import random
from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from benchmarks.harness import ZONES, check, in_turns, report, seconds
from slotcast.schemas.zones import load_zone
from slotcast.slots import Timetable, instants

SCHEDULES = 100_000
START = datetime(2027, 7, 20, 14, tzinfo=UTC)
END = START + timedelta(minutes=40)

Row = tuple[int, int, list[int]]  # hour, minute, weekdays from Monday = 0


def random_schedule(rng: random.Random) -> tuple[str, list[Row]]:
    rows = [(rng.randrange(24), rng.randrange(60), rng.sample(range(7), rng.randint(1, 7))) for _ in range(3)]
    return rng.choice(ZONES), rows[: rng.randint(1, 3)]


def as_timetable(zone: str, rows: list[Row]) -> Timetable:
    times = {day * 86_400 + hour * 3_600 + minute * 60 for hour, minute, days in rows for day in days}
    return Timetable(zone, tuple(sorted(times)), 0, 0, frozenset())


def as_cron(zone: str, rows: list[Row]) -> tuple[datetime, list[str]]:
    """Cronsim gets the window's start in the schedule's zone beforehand."""
    after = (START - timedelta(seconds=1)).astimezone(load_zone(zone))
    return after, [f"{minute} {hour} * * {','.join(str(day + 1) for day in days)}" for hour, minute, days in rows]


def cron_slots(after: datetime, expressions: list[str]) -> set[datetime]:
    """A row fires at most once a day, so its first time is the only one that can lie in the window."""
    return {slot for expression in expressions if (slot := next(CronSim(expression, after))) < END}


def main() -> None:
    rng = random.Random(1)
    schedules = [random_schedule(rng) for _ in range(SCHEDULES)]
    timetables = [as_timetable(*schedule) for schedule in schedules]
    texts = [timetable.to_text() for timetable in timetables]
    crons = [as_cron(*schedule) for schedule in schedules]
    ways = {
        "compiled": lambda: [instants(timetable, START, END) for timetable in timetables],
        "from stored text": lambda: [instants(Timetable.from_text(text), START, END) for text in texts],
        "cronsim": lambda: [cron_slots(*cron) for cron in crons],
    }
    ours, parsed, theirs = ([set(slots) for slots in way()] for way in ways.values())
    check(any(ours) and ours == parsed == theirs, "the slots differ from cronsim's")
    took = in_turns({name: lambda way=way: {"ms": seconds(way) * 1000} for name, way in ways.items()})
    for name in ("compiled", "from stored text"):
        report(
            f"Slots of {SCHEDULES:,} schedules, {name}", took[name]["ms"], "cronsim", took["cronsim"]["ms"], "ms", 25
        )
