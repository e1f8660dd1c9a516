import os
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

import pytest
from pydantic import ValidationError

from slotcast.schemas.schedule import Schedule
from slotcast.schemas.zones import load_zone, zone_names
from slotcast.slots import Timetable, instants, jittered, next_instant, slots_between
from slotcast.support.errors import InputError

DAY = timedelta(days=1)
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2026-11-01"),
    ("Australia/Lord_Howe", "2026-10-04"),
    ("Australia/Lord_Howe", "2027-04-04"),
    ("America/Santiago", "2026-09-06"),
    ("America/Havana", "2026-11-01"),
    ("America/Nuuk", "2027-03-28"),
    ("Antarctica/Troll", "2027-03-28"),
    ("Pacific/Apia", "2011-12-30"),
    ("Asia/Kathmandu", "2027-01-01"),
]


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def table(zone, *rows, **settings):
    rows = [{"time": row} if isinstance(row, str) else row for row in rows]
    return Timetable.of(Schedule(timezone=zone, posting_times=rows, **settings))


def listed(timetable, start, end):
    return [f"{slot:%d %H:%M}" for slot in instants(timetable, at(start), at(end))]


@pytest.mark.parametrize(
    ("zone", "times", "start", "end", "expected"),
    [
        ("America/New_York", ["02:30"], "2027-03-14", "2027-03-15", ["14 07:30"]),
        ("America/New_York", ["02:30", "03:30", "03:15"], "2027-03-14", "2027-03-15", ["14 07:15", "14 07:30"]),
        ("America/New_York", ["01:30"], "2026-11-01", "2026-11-02", ["01 05:30"]),
        ("Europe/Rome", ["09:00"], "2026-10-24", "2026-10-26", ["24 07:00", "25 08:00"]),
        ("Australia/Lord_Howe", ["02:15"], "2026-10-03", "2026-10-05", ["03 15:45", "04 15:15"]),
        ("Pacific/Apia", ["09:00"], "2011-12-29", "2012-01-01", ["29 19:00", "30 19:00", "31 19:00"]),
        ("America/Santiago", ["00:00"], "2026-09-05", "2026-09-08", ["05 04:00", "06 04:00", "07 03:00"]),
    ],
)
def test_clock_changes(zone, times, start, end, expected):
    assert listed(table(zone, *times), start, end) == expected


def test_the_host_zone_and_its_tables_do_not_matter_and_no_model_is_loaded(tmp_path):
    (tmp_path / "Europe").mkdir()
    (tmp_path / "Europe/Rome").write_text("not a zone file")
    script = (
        "import sys; from datetime import *; from slotcast.slots import *\n"
        f"rome = Timetable.from_text({table('Europe/Rome', '09:00').to_text()!r})\n"
        "window = datetime(2026, 10, 24, tzinfo=UTC), datetime(2026, 10, 26, tzinfo=UTC)\n"
        "print([slot.hour for slot in instants(rome, *window)], 'pydantic' in sys.modules)"
    )
    host = os.environ | {"TZ": "Pacific/Auckland", "PYTHONTZPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=host, text=True) == "[7, 8] False\n"


def test_days_blackouts_and_disabled_rows_are_local():
    rows = {"time": "7am", "days": ["Mon", "Wed", "Fri"]}, {"time": "9am", "enabled": False}
    timetable = table("Asia/Singapore", *rows, blackout_dates=["2026-07-22"])
    assert listed(timetable, "2026-07-19", "2026-07-26") == ["19 23:00", "23 23:00"]
    assert timetable.local_day(at("2026-07-19T23:00")) == date(2026, 7, 20)
    assert next_instant(table("UTC", rows[1]), at("2026-07-19")) is None


def test_a_window_holds_its_start_but_not_its_end():
    timetable = table("UTC", "09:00")
    assert listed(timetable, "2027-01-01T09:00", "2027-01-02T09:00") == ["01 09:00"]
    assert listed(timetable, "2027-01-01T09:00:00.000001", "2027-01-02T09:00:00.000001") == ["02 09:00"]


def test_the_stored_text_is_fixed():
    timetable = table("europe/rome", {"time": "9am", "days": "Tue, Mon"}, jitter_minutes=5, blackout_dates=["2027-1-2"])
    assert timetable.to_text() == "Europe/Rome|32400 118800|300|0|2027-01-02"
    assert {Timetable.from_text(timetable.to_text())} == {timetable}


def test_jitter_is_the_same_in_every_release():
    timetable, slot = table("Asia/Singapore", "11am", jitter_minutes=15), at("2026-07-20T03:00")
    assert [f"{jittered(timetable, seed, slot):%T}" for seed in ("sleep-tips", "other", "other:x:@a")] == [
        "03:12:01",
        "03:06:13",
        "02:54:18",
    ]


def test_jitter_uses_its_whole_range_and_leaves_identity_alone():
    year = at("2027-01-01"), at("2028-01-01")
    slots = slots_between(table("UTC", "09:00", jitter_minutes=15), "a", *year)
    shifts = [(slot.scheduled_for - slot.slot).total_seconds() for slot in slots]
    assert -900 <= min(shifts) < -850 and 850 < max(shifts) <= 900
    assert [slot.slot for slot in slots] == instants(table("UTC", "09:00"), *year)


def test_jitter_never_moves_a_post_into_a_blackout():
    timetable = table("Europe/Rome", "00:01", "23:59", jitter_minutes=30, blackout_dates=["2027-12-25"])
    slots = [
        slot for seed in "abcdefghij" for slot in slots_between(timetable, seed, at("2027-12-24"), at("2027-12-27"))
    ]
    assert {timetable.local_day(slot.scheduled_for).day for slot in slots} == {24, 26, 27}


def test_a_slot_that_the_clocks_bring_inside_the_gap_gives_way():
    timetable = table("America/New_York", "01:30", "03:30", min_gap_minutes=120)
    assert listed(timetable, "2027-03-14", "2027-03-16") == ["14 06:30", "15 05:30", "15 07:30"]


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        (at("2027-01-02"), at("2027-01-01"), "before the start"),
        (at("2027-01-01"), at("2027-01-01") + 371 * DAY, "370 days"),
        (datetime.fromisoformat("2027-01-01"), at("2027-01-02"), "no time zone"),
        (at("9999-12-30"), at("9999-12-31"), "years"),
    ],
)
def test_bad_windows_are_refused(start, end, words):
    with pytest.raises(InputError, match=words):
        slots_between(table("UTC", "09:00"), "a", start, end)


def test_a_zone_of_each_offset_pattern_agrees_with_zoneinfo_for_a_year():
    clocks, first = [time(0, 0), time(1, 30), time(2, 30), time(23, 30)], date(2026, 12, 29)
    days = [first + n * DAY for n in range(371)]
    start, end = at("2027-01-01"), at("2028-01-01")
    by_rules = {
        tuple(at(f"2027-{m:02}-01").astimezone(load_zone(z)).utcoffset() for m in range(1, 13)): z for z in zone_names()
    }
    for name in by_rules.values():
        plain = {datetime.combine(day, clock, load_zone(name)).astimezone(UTC) for day in days for clock in clocks}
        found = instants(table(name, *map(str, clocks)), start, end)
        assert found == sorted(slot for slot in plain if start <= slot < end), name


def random_cases(count):
    """Schedules that crowd the small hours of a night on which the clocks change."""
    rng = random.Random(7)
    while count:
        zone, day = rng.choice(CLOCK_CHANGES)
        rows = [f"{rng.choice([23, 0, 1, 2, 3, 4, 12])}:{rng.choice(['00', 15, 30])}" for _ in range(rng.randint(1, 4))]
        settings = {
            "jitter_minutes": rng.choice([0, 10, 90, 720]),
            "min_gap_minutes": rng.choice([0, 15, 45, 60, 120, 1440]),
            "blackout_dates": [at(day).date() + rng.randint(-2, 2) * DAY for _ in range(rng.randint(0, 2))],
        }
        try:
            timetable = table(zone, *rows, **settings)
        except ValidationError:
            continue
        count -= 1
        yield rng, timetable, at(day) - 3 * DAY, at(day) + 3 * DAY


def test_slots_do_not_depend_on_the_window():
    for rng, timetable, start, end in random_cases(500):
        whole = slots_between(timetable, "a", start, end)
        cuts = [start + rng.random() * (end - start) for _ in range(20)] + [slot.slot for slot in whole[::2]]
        pieces = [slots_between(timetable, "a", *window) for window in pairwise(sorted([start, *cuts, end]))]
        assert [slot for piece in pieces for slot in piece] == whole, timetable
        for cut in cuts:
            assert next_instant(timetable, cut) == instants(timetable, cut, cut + 9 * DAY)[0], timetable


def test_posts_keep_the_gap_and_stay_within_the_jitter():
    for _, timetable, start, end in random_cases(1_000):
        slots = slots_between(timetable, "a", start, end)
        assert slots and all(abs(slot.scheduled_for - slot.slot) <= timetable.jitter for slot in slots)
        assert all(timetable.local_day(slot.scheduled_for) not in timetable.blackouts for slot in slots), timetable
        if timetable.gap_seconds:
            gaps = [(later.scheduled_for - earlier.scheduled_for).total_seconds() for earlier, later in pairwise(slots)]
            assert min(gaps) >= timetable.gap_seconds, timetable
