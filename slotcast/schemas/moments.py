"""A date with a time, as people type it and as spreadsheets write it. Nothing is guessed.

dateutil would guess: it fills in a missing year or time, reads UTC+2 as two hours behind, and drops EST.
"""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal

from slotcast.schemas.base import quoted
from slotcast.schemas.spellings import read_time
from slotcast.support import clock

DateOrder = Literal["dmy", "mdy"]

_EXAMPLE = "write it like 2027-03-14 09:00 or 2027-03-14T09:00:00Z"
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_NAMES.split(), 1) for size in range(3, len(name) + 1)}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_NUMERIC = re.compile(r"(\d\d?) ?[-/.] ?(\d\d?)(?: ?[-/.] ?(\d{4}|\d\d))?(?!\d)")
_DATES = [
    re.compile(pattern + r"(?![\d:])")
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[a-z]{3,9})[-/.](?P<day>\d\d?)",
        r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /](?P<month>[a-z]{3,9})\.?,?[- /](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[- /](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- /](?P<year>\d{4}|\d\d)",
    )
]
_SERIAL = re.compile(r"(\d{5})(?:[.,](\d+))?(?: |$)")
_FRACTION = re.compile(r"0(?:[.,]\d{3,}|[.,]\d)")  # 0.30 is half past midnight, written with a dot
_OFFSET = re.compile(r" ?(?:z|utc|gmt|(?:utc|gmt)? ?([+-])([01]?\d)(?::?([0-5]\d))?)$")
_SPAN = re.compile(r" (\d\d?):\d\d ?- ?(\d\d?):\d\d")
_SERIAL_EPOCH = date(1899, 12, 30)


def order_shown(written: Iterable[str]) -> DateOrder | None:
    """The order of day and month, if the dates that can be read only one way all agree on it."""
    pairs = [(int(found[1]), int(found[2])) for text in written if (found := _NUMERIC.match(_tidied(text)))]
    day_first, month_first = any(b <= 12 < a for a, b in pairs), any(a <= 12 < b for a, b in pairs)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def read_moment(written: str, zone: tzinfo | None = None, order: DateOrder | None = None) -> datetime:
    """The instant in UTC, or a ValueError.

    As with slots, a time that daylight saving skips moves forward by the gap, and a repeated one is the first.
    """
    day, rest = _day(written, order)
    if (named := _WEEKDAY.match(_lowered(written))) and f"{day:%a}".lower() != named[0][:3]:
        raise ValueError(f"{quoted(written)} was read as {day}, which is a {day:%A}; correct one of them")
    if (span := _SPAN.fullmatch(rest)) and int(span[1]) < int(span[2]):
        raise ValueError(f"{quoted(written)} may be a span of time; give one time, or put a T before it")
    rest = re.sub(r"^[.,]? ?(?:t|at |- |@ ?)?", "", rest)
    if offset := _OFFSET.search(rest):
        shift = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        zone, rest = timezone(-shift if offset[1] == "-" else shift), rest[: offset.start()]
    if not rest:
        raise ValueError(f"{quoted(written)} has no time of day; {_EXAMPLE}")
    of_day = _time_of_day(rest, written)
    if zone is None:
        raise ValueError(f"{quoted(written)} has no time zone; give a timezone, such as Europe/Rome, or end it in Z")
    if day.year not in clock.YEARS:
        raise ValueError(f"{quoted(written)} {clock.OUT_OF_YEARS}")
    return datetime.combine(day, of_day, zone).astimezone(UTC)


def _lowered(written: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", written[:100]).lower().replace("−", "-").split())


def _tidied(written: str) -> str:
    return _WEEKDAY.sub("", _lowered(written))


def _day(written: str, order: DateOrder | None) -> tuple[date, str]:
    """The date at the start, and what follows it."""
    text = _tidied(written)
    if found := _SERIAL.match(text):
        fraction = f"0.{found[2]:0<3}" if found[2] and int(found[2]) else ""
        return _SERIAL_EPOCH + timedelta(days=int(found[1])), f"{fraction} {text[found.end() :]}".strip()
    if found := next(filter(None, (pattern.match(text) for pattern in _DATES)), None):
        year, day = int(found["year"]), int(found["day"])
        month = int(found["month"]) if found["month"].isdigit() else _MONTHS.get(found["month"], 0)
    elif found := _NUMERIC.match(text):
        day, month = _day_and_month(int(found[1]), int(found[2]), order, written)
        if not found[3]:
            raise ValueError(f"{quoted(written)} has no year; {_EXAMPLE}")
        if len(found[3]) == 2 and "-" in found[0] and int(found[1]) > 24:
            raise ValueError(f"{quoted(written)} is ambiguous: the year may come first or last; write all four digits")
        year = int(found[3])
    else:
        raise ValueError(f"{quoted(written)} is not a date and time; {_EXAMPLE}")
    try:
        return date(year + 2000 * (year < 100), month, day), text[found.end() :]
    except ValueError:
        raise ValueError(f"{quoted(written)} is not in the calendar; {_EXAMPLE}") from None


def _day_and_month(first: int, second: int, order: DateOrder | None, written: str) -> tuple[int, int]:
    if order is None and first != second and max(first, second) <= 12:
        fix = "give --date-order dmy or --date-order mdy, or write the year first"
        raise ValueError(f"{quoted(written)} is ambiguous: day or month may come first; {fix}")
    return (first, second) if order == "dmy" or (order is None and first > 12) else (second, first)


def _time_of_day(text: str, written: str) -> time:
    if _FRACTION.fullmatch(text):
        seconds = float(text.replace(",", ".")) * 86_400
        minute = round(seconds / 60) * 60  # a spreadsheet shows too few digits to hit the minute exactly
        whole = min(minute if abs(seconds - minute) < 5 else round(seconds), 86_399)
        return time(whole // 3600, whole // 60 % 60, whole % 60)
    text = re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", re.sub(r"(?<=:\d\d:\d\d)[.,]\d+", "", text))
    try:
        return time.fromisoformat(read_time(text))
    except ValueError:
        fix = "write it like 09:00, 9:00 PM or 09:00+02:00, and give a zone's name as the timezone"
        raise ValueError(f"{quoted(written)} has no time of day that can be read; {fix}") from None
