"""Collections of photos, and assets."""

from fastapi import APIRouter, Request, Response

from slotcast.actions import assets, collections
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, page

SIZE = 120
COVERS = 4

router = APIRouter()


@router.get("/collections")
def show_collections(request: Request, ctx: Owner) -> Response:
    listed = [(each, collections.list_images(ctx, each.name)[:COVERS]) for each in collections.list_collections(ctx)]
    return page(request, ctx, "collections.html", collections=listed, assets=assets.list_assets(ctx))


@router.get("/collections/{name}")
def show_collection(request: Request, ctx: Owner, name: str, offset: Offset = 0) -> Response:
    images = collections.list_images(ctx, name)
    return page(request, ctx, "collection.html", name=name, images=images, offset=offset, size=SIZE)
