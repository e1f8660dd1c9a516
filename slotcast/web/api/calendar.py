"""The calendar, and why something is as it is."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from slotcast.access import tokens
from slotcast.diagnosis import why
from slotcast.schemas.views import Advised, Sentence
from slotcast.schemas.zones import load_zone
from slotcast.support.errors import InputError, Problem
from slotcast.views import calendar, calendar_feed
from slotcast.views.calendar import Day, Entry
from slotcast.views.states import State
from slotcast.web.api.shapes import Date, DayOrMoment, Moment, Page, Paged
from slotcast.web.deps import Owner, install

router = APIRouter(tags=["calendar"])


class Answer(Advised):
    text: Sentence


def _filter(
    automation: str | None = None,
    account: Annotated[str | None, Query(max_length=200)] = None,
    state: Annotated[list[State] | None, Query()] = None,
) -> calendar.Filter:
    return calendar.Filter(automation, account, frozenset(state or ()))


Filtered = Annotated[calendar.Filter, Depends(_filter)]


@router.get("/calendar")
def calendar_entries(
    ctx: Owner,
    start: Annotated[DayOrMoment, Query(alias="from")],
    end: Annotated[DayOrMoment, Query(alias="to")],
    which: Filtered,
    paging: Paged,
) -> Page[Entry]:
    """List one entry per slot, in order. The window is at most 100 days and leaves `to` out. A date means UTC midnight.

    An entry's `state` is `planned`, `generating`, `needs_action`, `draft`, `scheduled`, `published`, `failed`,
    `missed`, `skipped` or `cancelled`. It is `free` for an empty slot of a queue, `left_out` if an account's cap or
    ramp has no room, `nothing_to_post` if the scripts or hooks will have run out by then, and `withdrawing` if the post
    was stopped but PostFast still has it. With several accounts, the one that is worst off decides. A page that would
    mean reading over 200,000 slots to come is refused.
    """
    return paging.of(partial(calendar.entries, ctx, start, end, which))


@router.get("/calendar/days")
def calendar_days(
    ctx: Owner,
    first: Annotated[Date, Query(alias="from")],
    which: Filtered,
    days: Annotated[int, Query(ge=1, le=62)] = 42,
    timezone: str = "UTC",
    entries: Annotated[int, Query(ge=0, le=100)] = 3,
) -> list[Day]:
    """For each day in the time zone, its counts by state and its first entries."""
    try:
        zone = load_zone(timezone)
    except KeyError:
        raise InputError([Problem("timezone", "is not a time zone; write one such as Asia/Singapore")]) from None
    return calendar.days(ctx, first, days, zone, which, entries)


@router.get("/why/{ref}")
def explain(
    ctx: Owner,
    ref: str,
    slot: Annotated[Moment | None, Query(description="One slot of the automation, before jitter")] = None,
    account: Annotated[str, Query(max_length=200, description="With `slot`, if each account has its own run")] = "",
) -> Answer:
    """Explain an automation, run or job: its state, the reason, and the next step. `slot` and `account`, from a
    calendar entry, ask about that one slot."""
    return Answer(text=why.why_slot(ctx, ref, slot, account) if slot else why.why(ctx, ref))


# Calendar apps send no headers, so the feed has a token of its own that can read nothing else.
feed_router = APIRouter(tags=["calendar"])


@feed_router.get("/calendar.ics", response_class=Response, responses={200: {"content": {"text/calendar": {}}}})
def calendar_feed_file(request: Request, which: Filtered, token: str = "") -> Response:
    """An iCalendar feed of up to 1,000 entries of the last 14 days and 2,000 of the next 60. `token` is a feed
    token."""
    ctx = install(request)
    if not (owner := tokens.authenticate(ctx, token, "feed")):
        raise HTTPException(401, "This feed's address is not valid. The dashboard's calendar makes a new one.")
    return Response(calendar_feed.ical(owner, which), media_type="text/calendar")
