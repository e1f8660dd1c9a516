"""The one clock, and the one way that an instant is written."""

from datetime import UTC, datetime, time
from functools import lru_cache

YEARS = range(1971, 9000)  # with room at both ends for any zone, lead and window
OUT_OF_YEARS = f"must lie in the years {YEARS[0]} to {YEARS[-1]}"


def now() -> datetime:
    return datetime.now(UTC)


def today() -> datetime:
    """The start of the UTC day, by which PostFast counts posts."""
    return datetime.combine(now(), time(), UTC)


def of_header(date: str) -> datetime:
    """The time that a server's Date header gives. One with no zone is in UTC. Raises ValueError."""
    from email.utils import parsedate_to_datetime  # an idle call does without it

    told = parsedate_to_datetime(date)
    return told.astimezone(UTC) if told.tzinfo else told.replace(tzinfo=UTC)


@lru_cache(maxsize=4096)  # a pass writes the same few instants thousands of times
def iso(instant: datetime) -> str:
    """`2026-07-20T03:00:00.000Z`: the form of dedupe keys, JSON output and PostFast."""
    return instant.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def show(instant: datetime) -> str:
    """`2026-07-20 03:00 UTC`: the form of messages. Seconds appear only when there are some."""
    instant = instant.astimezone(UTC)
    return f"{instant:%Y-%m-%d %H:%M:%S} UTC" if instant.second else f"{instant:%Y-%m-%d %H:%M} UTC"
