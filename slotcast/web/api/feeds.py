"""The state of the feeds that automations read."""

from fastapi import APIRouter

from slotcast.views import feeds
from slotcast.web.deps import Owner

router = APIRouter(tags=["feeds"])


@router.get("/feeds")
def list_feeds(ctx: Owner, automation: str | None = None) -> list[feeds.FeedState]:
    return feeds.list_feeds(ctx, automation)
