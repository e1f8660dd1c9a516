"""Collections of photos, and fonts, logos and audio."""

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, Field

from slotcast.actions import assets, collections, photos
from slotcast.actions.assets import Asset
from slotcast.actions.collections import Added, Collection, Image, Removal
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import Given, Page, Paged, read_upload
from slotcast.web.deps import Owner

router = APIRouter(tags=["library"])


class Removed(BaseModel):
    removed: int


class Search(Given):
    search: str
    count: int = photos.USUAL_COUNT


class Focus(Given):
    focus: tuple[float, float] | None = Field(description="Across and down, from 0 to 1. Null takes it back")


@router.get("/collections")
def list_collections(ctx: Owner, paging: Paged) -> Page[Collection]:
    """List the collections."""
    return paging.cut(collections.list_collections(ctx))


@router.delete("/collections/{name}")
def remove_collection(ctx: Owner, name: str) -> Removal:
    """Remove a collection with its images."""
    return collections.remove_collection(ctx, name)


@router.get("/collections/{name}/images")
def list_images(ctx: Owner, name: str, paging: Paged) -> Page[Image]:
    """List a collection's images."""
    return paging.cut(collections.list_images(ctx, name))


# `path`, so that a name with a slash arrives and is refused by the rule for names.
@router.post("/collections/{name:path}/images", status_code=201)
def upload_images(ctx: Owner, name: str, files: list[UploadFile], skip_unreadable: bool = False) -> Added:
    """Add pictures or zip files of them, making the collection if it is new. One bad file refuses them all."""
    return collections.add_images(ctx, name, map(read_upload, files), skip_unreadable=skip_unreadable)


@router.post("/collections/{name:path}/search", status_code=201)
def add_from_search(ctx: Owner, name: str, given: Search) -> Added:
    """Add photos from Pexels, making the collection if it is new."""
    return photos.add_from_search(ctx, name, given.search, given.count)


@router.patch("/collections/{name}/images/{image_id}")
def set_focus(ctx: Owner, name: str, image_id: str, given: Focus) -> Notes:
    """Set the point that crops of the photo keep."""
    return photos.set_focus(ctx, name, image_id, given.focus)


@router.delete("/collections/{name}/images/{image_id}")
def remove_image(ctx: Owner, name: str, image_id: str) -> Removal:
    """Remove one image."""
    return collections.remove_images(ctx, name, [image_id])


@router.get("/assets")
def list_assets(ctx: Owner, paging: Paged) -> Page[Asset]:
    """List the fonts, logos and audio files."""
    return paging.cut(assets.list_assets(ctx))


@router.put("/assets/{name}")
def upload_asset(ctx: Owner, name: str, file: UploadFile) -> Asset:
    """A font, logo or audio file; the file name's ending tells which."""
    return assets.add_asset(ctx, name, read_upload(file))


@router.delete("/assets/{name}")
def remove_asset(ctx: Owner, name: str) -> Removed:
    """Remove an asset that no automation names."""
    assets.remove_asset(ctx, name)
    return Removed(removed=1)
