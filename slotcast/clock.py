"""The one clock, and the one way that an instant is written."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def iso(instant: datetime) -> str:
    """`2026-07-20T03:00:00.000Z`: the form of dedupe keys, JSON output and PostFast."""
    return instant.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
