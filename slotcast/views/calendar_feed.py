"""The calendar as an iCalendar file."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, get_args

from slotcast.context import Context
from slotcast.support import clock
from slotcast.views import calendar
from slotcast.views.states import State

PAST, AHEAD = timedelta(days=14), timedelta(days=60)
MOST_PAST, MOST_AHEAD = 1000, 2000  # calendar apps give up on large feeds
LENGTH = timedelta(minutes=15)


def ical(ctx: Context, which: calendar.Filter) -> bytes:
    from icalendar import Calendar, Event

    now = clock.now()
    feed = Calendar()
    for name, value in {"prodid": "-//Slotcast//Calendar//EN", "version": "2.0", "x-wr-calname": "Slotcast"}.items():
        feed.add(name, value)
    which = replace(which, states=which.states or frozenset(get_args(State)) - {"free", "left_out"})
    past = calendar.latest(ctx, now - PAST, now, which, MOST_PAST)
    for entry in past + calendar.entries(ctx, now, now + AHEAD, which, MOST_AHEAD):
        event = Event()
        for name, detail in (_properties(entry) | {"dtstamp": now}).items():
            event.add(name, detail)
        feed.add_component(event)
    return bytes(feed.to_ical())


def _properties(entry: calendar.Entry) -> dict[str, Any]:
    start = entry.scheduled_for
    # The same before and after the slot gets its run, so that an app updates the event in place.
    slot = clock.iso(entry.slot) if entry.slot else entry.run_id
    identity = [entry.automation_id, slot or "", (entry.account or "").lower()]
    return {
        "uid": "/".join(identity) + "@slotcast",
        "dtstart": start,
        "dtend": start + LENGTH,
        "summary": f"{entry.automation_id or 'One-off post'}: {entry.state.replace('_', ' ')}",
        "description": "\n".join(filter(None, [entry.text, ", ".join(entry.accounts), entry.reason])),
        "status": "CANCELLED" if entry.state in {"skipped", "cancelled", "left_out"} else "CONFIRMED",
        "transp": "TRANSPARENT",
    }
