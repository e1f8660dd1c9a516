"""The iCalendar feed. Calendar apps send no headers, so it has a token of its own that can read nothing else."""

from fastapi import APIRouter, HTTPException, Request, Response

from slotcast.access import tokens
from slotcast.views import calendar_feed
from slotcast.web.api.calendar import Filtered
from slotcast.web.deps import install

router = APIRouter(tags=["calendar"])


@router.get("/calendar.ics", response_class=Response, responses={200: {"content": {"text/calendar": {}}}})
def calendar_feed_file(request: Request, which: Filtered, token: str = "") -> Response:
    """The last 14 and the next 60 days. `token` is a feed token."""
    ctx = install(request)
    if not (owner := tokens.authenticate(ctx, token, "feed")):
        raise HTTPException(401, "This feed's address is not valid. The dashboard's calendar makes a new one.")
    return Response(calendar_feed.ical(owner, which), media_type="text/calendar")
