"""Automations' cards and editor, and the photos and assets that they use."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from slotcast.actions import assets, automation_list, automations, collections, guards
from slotcast.context import Role
from slotcast.views import feeds, overview
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, first_page, page

SIZE = 60

router = APIRouter()


@router.get("/automations")
def show_cards(request: Request, ctx: Owner, q: str = "", offset: Offset = 0) -> Response:
    found, total = overview.search(ctx, q, SIZE + 1, offset)
    if offset and not found:
        return first_page(request)
    feeds_of = defaultdict(list)
    for feed in feeds.list_feeds(ctx):
        feeds_of[feed.automation_id].append(feed)
    cards = automation_list.cards(ctx, SIZE, ids=found[:SIZE])
    values = {"total": total, "more": len(found) > SIZE, "q": q, "offset": offset, "size": SIZE}
    return page(
        request,
        ctx,
        "automations.html",
        cards=cards,
        editable=guards.editable(ctx, found[:SIZE]),
        feeds=feeds_of,
        **values,
    )


@router.get("/new-automation")  # not under /automations/, where any word could be an id
def new_automation(request: Request, ctx: Owner) -> Response:
    ctx.actor.require(Role.WRITER, "make an automation")
    return page(request, ctx, "editor.html", automation=None, editable=True)


@router.get("/automations/{automation_id}")
def edit_automation(request: Request, ctx: Owner, automation_id: str) -> Response:
    automation = automations.get(ctx, automation_id).automation
    return page(request, ctx, "editor.html", automation=automation, editable=guards.editable(ctx, [automation_id]))


PHOTOS = 120
COVERS = 4


@router.get("/collections")
def show_collections(request: Request, ctx: Owner) -> Response:
    listed = [(each, collections.list_images(ctx, each.name)[:COVERS]) for each in collections.list_collections(ctx)]
    return page(request, ctx, "collections.html", collections=listed, assets=assets.list_assets(ctx))


@router.get("/collections/{name}")
def show_collection(request: Request, ctx: Owner, name: str, offset: Offset = 0) -> Response:
    images = collections.list_images(ctx, name)
    if offset >= len(images):
        return first_page(request)
    users = collections.users_of(ctx, name)
    return page(
        request,
        ctx,
        "collection.html",
        may_add=collections.may_add(ctx, name),
        name=name,
        images=images,
        users=users,
        offset=offset,
        size=PHOTOS,
    )
