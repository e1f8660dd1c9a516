"""The state of the feeds that automations read."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from slotcast.lifecycle import feeds
from slotcast.web.api.shapes import Time
from slotcast.web.deps import Owner

router = APIRouter(tags=["feeds"])


class FeedState(BaseModel):
    automation_id: str
    url: str
    state: Literal["unread", "ok", "failing"]
    unused: int = Field(description="Fresh articles that no run has")
    error: str | None
    checked_at: Time | None
    read_at: Time | None = Field(description="The last check that worked")
    failing_since: Time | None


@router.get("/feeds", response_model=list[FeedState])
def list_feeds(ctx: Owner, automation: str | None = None) -> Any:
    return feeds.list_feeds(ctx, automation)
