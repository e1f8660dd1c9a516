"""Times, weekdays, dates and zones as people write them. Each reader gives one canonical form or a ValueError."""

import re
import unicodedata
from datetime import date, datetime, time

from slotcast.schemas.base import closest, quoted
from slotcast.schemas.zones import ABBREVIATIONS, zone_names

_FULL_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS = tuple(day[:3].title() for day in _FULL_DAYS)
_DAY_WORDS = {
    **{day[:length]: (index,) for index, day in enumerate(_FULL_DAYS) for length in range(3, len(day) + 1)},
    **{f"{day}s": (index,) for index, day in enumerate(_FULL_DAYS)},
    **dict.fromkeys(("daily", "everyday", "every day"), tuple(range(7))),
    **dict.fromkeys(("weekdays", "weekday"), tuple(range(5))),
    **dict.fromkeys(("weekends", "weekend"), (5, 6)),
}
_BETWEEN_DAYS = re.compile(r"[,&]|\band\b", re.IGNORECASE)
_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::([0-9]{2}))?)?(?:([ap])\.?m\.?)?")


def read_time(value: object) -> str:
    """`19:30`, with seconds only when there are any."""
    if isinstance(value, time) and value.tzinfo is None:
        value = value.isoformat()
    advice = 'write it as text such as "07:30", "19:30" or "7:30 PM"'
    if not isinstance(value, str):
        raise ValueError(f"{quoted(value)} is not a time of day; {advice}")
    found = _TIME.fullmatch("".join(unicodedata.normalize("NFKC", value[:40]).lower().split()))
    if not found or not (found[2] or found[4]):
        raise ValueError(f"{quoted(value)} is not a time of day; {advice}")
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[4] and not 1 <= hour <= 12:
        raise ValueError(f"{quoted(value)} is not a time of day; with AM or PM the hour runs from 1 to 12")
    if hour > 23 or minute > 59 or second > 59:
        raise ValueError(f"{quoted(value)} is not a time of day; times run from 00:00 to 23:59")
    if found[4]:
        hour = hour % 12 + (12 if found[4] == "p" else 0)
    return time(hour, minute, second).isoformat("seconds" if second else "minutes")


def _day_numbers(word: str) -> tuple[int, ...]:
    if word in _DAY_WORDS:
        return _DAY_WORDS[word]
    ends = [_DAY_WORDS.get(end, ()) for end in re.split(r" ?[-–] ?| to ", word)]
    if len(ends) == 2 and len(ends[0]) == len(ends[1]) == 1:
        first, last = ends[0][0], ends[1][0]
        return tuple((first + step) % 7 for step in range((last - first) % 7 + 1))
    likely = closest(word, [*DAYS, *map(str.title, _FULL_DAYS), "daily", "weekdays", "weekends"])
    advice = f"did you mean '{likely}'?" if likely else "write Mon to Sun, daily, weekdays or weekends"
    raise ValueError(f"{quoted(word)} is not a day; {advice}")


def read_days(value: object) -> list[str]:
    """Short names from Monday on, out of a list or a text such as `Mon, Wed`, `Mon-Fri` or `weekends`."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or len(items) > 50 or not all(isinstance(item, str) for item in items):
        raise ValueError("write day names such as [Mon, Wed, Fri], or daily, weekdays or weekends")
    words = [" ".join(word.lower().split()).rstrip(".") for item in items for word in _BETWEEN_DAYS.split(item)]
    numbers = {number for word in words if word for number in _day_numbers(word)}
    if not numbers:
        raise ValueError("names no day; leave `days` out to post daily, or set `enabled: false` to rest this row")
    return [DAYS[number] for number in sorted(numbers)]


def read_date(value: object) -> date:
    """Year first only: 01/02/2027 is a different day on each side of the Atlantic."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    if isinstance(value, str) and (found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", value.strip())):
        try:
            return date(*map(int, found.groups()))
        except ValueError:
            raise ValueError(f"{quoted(value)} is not in the calendar; write year-month-day") from None
    raise ValueError(f"{quoted(value)} is not a date; write year-month-day, such as 2027-12-25")


def read_zone(value: str) -> str:
    """The IANA name in its own letter case."""
    names = zone_names()
    typed = value.strip().lower().replace(" ", "_")
    if typed in names:
        return names[typed]
    if meant := ABBREVIATIONS.get(typed.upper()):
        raise ValueError(
            f"{quoted(value)} is an abbreviation, which does not say whose clock changes to follow; "
            f"write a city's zone, such as {meant}"
        )
    cities = {key.rpartition("/")[2]: name for key, name in names.items() if "/" in key and not key.startswith("etc/")}
    city = closest(typed.rpartition("/")[2], cities) if len(typed) > 4 or typed in cities else None
    advice = f"did you mean '{cities[city]}'?" if city else "write an IANA name such as Europe/Rome or America/New_York"
    raise ValueError(f"{quoted(value)} is not a time zone; {advice}")
