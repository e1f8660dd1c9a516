"""A queue as a list."""

from fastapi import APIRouter, Request, Response

from slotcast.actions.one_offs import post_queues
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, first_page, page

router = APIRouter()

SIZE = 50


@router.get("/queues/{automation_id}")
def queue_page(request: Request, ctx: Owner, automation_id: str, offset: Offset = 0) -> Response:
    queue = post_queues.show(ctx, automation_id, SIZE, offset)
    if offset and not queue.posts:
        return first_page(request)
    return page(request, ctx, "queue.html", queue=queue, queues=post_queues.ids(ctx), offset=offset, size=SIZE)
