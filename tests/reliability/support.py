from datetime import timedelta

from slotcast.support import clock
from tests.support import automation


def ahead(**span):
    """A whole second, by default 20 minutes on: inside the lead, and too far to be reached during a test."""
    return (clock.now() + timedelta(**span or {"minutes": 20})).replace(microsecond=0)


def due_at(slot, **changes):
    return automation(f"{slot:%H:%M:%S}", **changes)


def enqueue(live, *documents):
    live.apply(*documents)
    live("scheduler")


def all_posted(live, count=1):
    return [run["status"] for run in live.runs()] == ["posted"] * count


def creates(live):
    return len(live.sandbox.calls("postfast.create"))
