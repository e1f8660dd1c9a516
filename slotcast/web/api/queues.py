"""Queues. A post joins one through `next_slot`."""

from fastapi import APIRouter
from pydantic import Field

from slotcast.actions.one_offs import post_queues
from slotcast.actions.one_offs.post_queues import Position, QueueState, QueueSummary
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import Given, Page, Paged
from slotcast.web.deps import Owner

router = APIRouter(tags=["queues"])


class Place(Given):
    to: Position = Field(description="A word, or a position from 1")


class Evergreen(Given):
    days: int | None = Field(description="How long it rests before it fills an empty slot. Null switches that off")


@router.get("/queues")
def list_queues(ctx: Owner, paging: Paged) -> Page[QueueSummary]:
    """List the queues, with the first free slot of each."""
    return paging.cut(post_queues.summaries(ctx))


@router.get("/queues/{automation_id}")
def read_queue(ctx: Owner, automation_id: str, paging: Paged) -> QueueState:
    """List a queue's posts, in the order in which they go out."""
    return post_queues.show(ctx, automation_id, paging.limit, paging.offset)


@router.post("/posts/{post_id}/place")
def reorder_post(ctx: Owner, post_id: str, given: Place) -> Notes:
    """Give a queued post another place in its queue."""
    return post_queues.move(ctx, post_id, given.to)


@router.post("/posts/{post_id}/evergreen")
def set_evergreen(ctx: Owner, post_id: str, given: Evergreen) -> Notes:
    """Have a queued post come back after `days` to fill an empty slot. Null switches that off."""
    return post_queues.set_evergreen(ctx, post_id, given.days)
