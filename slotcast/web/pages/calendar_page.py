"""The calendar: seven days, a month, or the whole of one day."""

from calendar import Calendar
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, NamedTuple, get_args

from fastapi import APIRouter, Query, Request, Response

from slotcast.support import clock
from slotcast.views import calendar, overview, zones
from slotcast.views.states import State
from slotcast.web.api.calendar import Filtered
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, first_page, page, viewer_zone

View = Literal["week", "month", "day"]

SHOWN = {"week": 8, "month": 3, "day": 0}  # entries in a day's cell; the rest are counted
DAY_PAGE = 100
DAY = timedelta(days=1)

router = APIRouter()


class Period(NamedTuple):
    title: str
    first: date
    days: int
    before: date
    after: date


@router.get("/")
def show_calendar(
    request: Request,
    ctx: Owner,
    which: Filtered,
    view: View = "week",
    day: Annotated[date | None, Query(alias="date", ge=date(1972, 1, 1), le=date(8998, 1, 1))] = None,
    offset: Offset = 0,
) -> Response:
    zone = viewer_zone(request)
    today = clock.now().astimezone(zone).date()
    chosen = day or today
    period = _period(view, chosen)
    try:
        days = calendar.days(ctx, period.first, period.days, zone, which, SHOWN[view])
    except calendar.TooManySlots:
        days = []  # the page still offers the filters
    if days and view == "day":
        start, end = (datetime.combine(each, time(), zone) for each in (chosen, chosen + DAY))
        days[0].entries = calendar.entries(ctx, start, end, which, DAY_PAGE, offset)
        if offset and not days[0].entries:
            return first_page(request)
    shown = [entry.queue or entry.automation_id for each in days for entry in each.entries]
    names = overview.names(ctx, [which.automation, *shown])
    return page(
        request,
        ctx,
        "calendar.html",
        view=view,
        period=period,
        days=days,
        today=today,
        chosen=chosen,
        which=which,
        states=get_args(State),
        names=names,
        reached=overview.reached(ctx, shown),
        zones=zones.load(ctx, (entry.automation_id or entry.run_id for each in days for entry in each.entries)),
        accounts=overview.account_names(ctx),
        offset=offset,
        size=DAY_PAGE,
    )


def _period(view: View, day: date) -> Period:
    if view == "month":
        cells, first = list(Calendar().itermonthdates(day.year, day.month)), day.replace(day=1)
        before, after = ((first + DAY * shift).replace(day=1) for shift in (-1, 31))
        return Period(f"{day:%B %Y}", cells[0], len(cells), before, after)
    if view == "day":
        return Period(f"{day:%a} {day.day} {day:%b %Y}", day, 1, day - DAY, day + DAY)
    last = day + 6 * DAY  # from the chosen day and not from Monday, so that a Sunday still shows what is coming
    start = str(day.day) if day.month == last.month else f"{day.day} {day:%b}"
    return Period(f"{start} – {last.day} {last:%b %Y}", day, 7, day - 7 * DAY, day + 7 * DAY)
