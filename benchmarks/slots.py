"""Slots of 100,000 schedules in one 40-minute window, beside cronsim if installed: `python -m benchmarks.slots`."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from statistics import median
from time import process_time

from slotcast.schemas.zones import load_zone
from slotcast.slots import Timetable, instants, next_instant

SCHEDULES = 100_000
ZONES = ("America/New_York", "America/Los_Angeles", "Europe/Rome", "Asia/Singapore", "Asia/Kolkata", "Australia/Sydney")
START = datetime(2027, 7, 20, 14, tzinfo=UTC)
END = START + timedelta(minutes=40)

Row = tuple[int, int, list[int]]  # hour, minute, weekdays from Monday = 0


def random_schedule(rng: random.Random) -> tuple[str, list[Row]]:
    rows = [(rng.randrange(24), rng.randrange(60), rng.sample(range(7), rng.randint(1, 7))) for _ in range(3)]
    return rng.choice(ZONES), rows[: rng.randint(1, 3)]


def as_timetable(zone: str, rows: list[Row]) -> Timetable:
    times = {day * 86_400 + hour * 3_600 + minute * 60 for hour, minute, days in rows for day in days}
    return Timetable(zone, tuple(sorted(times)), 0, 0, frozenset())


def as_cron(row: Row) -> str:
    hour, minute, days = row
    return f"{minute} {hour} * * {','.join(str(day + 1) for day in days)}"


def with_cronsim(schedules: list[tuple[str, list[str]]]) -> int:
    from cronsim import CronSim

    count = 0
    for zone, expressions in schedules:
        after = (START - timedelta(seconds=1)).astimezone(load_zone(zone))
        count += min(next(CronSim(expression, after)) for expression in expressions) < END
    return count


def measure(name: str, work: Callable[[], int]) -> tuple[float, int]:
    times = []
    for _ in range(3):
        began = process_time()
        count = work()
        times.append(process_time() - began)
    print(f"{name:<36}{median(times):7.3f} s CPU {count:>8,} schedules due")
    return median(times), count


def main() -> None:
    rng = random.Random(1)
    schedules = [random_schedule(rng) for _ in range(SCHEDULES)]
    timetables = [as_timetable(*schedule) for schedule in schedules]
    texts = [timetable.to_text() for timetable in timetables]
    ours = {
        "instants": lambda: sum(bool(instants(timetable, START, END)) for timetable in timetables),
        "instants, from stored text": lambda: sum(bool(instants(Timetable.from_text(t), START, END)) for t in texts),
        "next_instant": lambda: sum((next_instant(timetable, START) or END) < END for timetable in timetables),
    }
    results = {name: measure(name, work) for name, work in ours.items()}
    if find_spec("cronsim") is None:
        print("Install cronsim to compare.")
        return
    crons = [(zone, [as_cron(row) for row in rows]) for zone, rows in schedules]
    peer_seconds, peer_count = measure("cronsim", lambda: with_cronsim(crons))
    for name, (seconds, count) in results.items():
        if count != peer_count:
            raise SystemExit(f"{name} found {count} schedules due and cronsim {peer_count}")
        print(f"{name}: {peer_seconds / seconds:.1f}x cronsim")


if __name__ == "__main__":
    main()
