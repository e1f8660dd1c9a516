"""One-off posts: the list, the composer and the import."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from slotcast.actions import automations
from slotcast.actions.one_offs import post_list
from slotcast.context import Context
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.post import written_options
from slotcast.schemas.zones import zone_names
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, page

router = APIRouter()

SIZE = 30
MOST_AUTOMATIONS = 200


@router.get("/posts")
def posts_page(
    request: Request, ctx: Owner, which: Literal["coming", "past"] = "coming", offset: Offset = 0
) -> Response:
    found = post_list.list_posts(ctx, which, SIZE + 1, offset)
    paging = {"offset": offset, "size": SIZE, "more": len(found) > SIZE}
    return page(request, ctx, "posts.html", posts=found[:SIZE], which=which, **paging)


@router.get("/posts/new")
def new_post_page(request: Request, ctx: Owner) -> Response:
    return _composer(request, ctx, None)


@router.get("/posts/import")
def import_posts_page(request: Request, ctx: Owner) -> Response:
    ids = [stored.id for stored in automations.page(ctx, limit=MOST_AUTOMATIONS)]
    return page(request, ctx, "post_import.html", zones=zone_names().values(), automations=ids)


@router.get("/posts/{post_id}")
def post_page(request: Request, ctx: Owner, post_id: str) -> Response:
    return _composer(request, ctx, post_list.show(ctx, post_id))


def _composer(request: Request, ctx: Context, post: post_list.PostState | None) -> Response:
    live = [stored.id for stored in automations.page(ctx, limit=MOST_AUTOMATIONS, live_only=True)]
    names = dict.fromkeys([*(post.accounts if post else []), *post_list.account_choices(ctx)])
    options = "\n".join(written_options(PlatformOptions(**post.options))) if post else ""
    return page(request, ctx, "post.html", post=post, accounts=names, automations=live, options=options)
