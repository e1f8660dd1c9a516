"""Collections of photos, and fonts, logos and audio."""

from typing import Any

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, Field

from slotcast.actions import assets, collections
from slotcast.store.rows import plain
from slotcast.web.api.shapes import FieldProblem, Page, Paged, Time, read_upload
from slotcast.web.deps import Owner

router = APIRouter(tags=["library"])


class Collection(BaseModel):
    name: str
    images: int


class Image(BaseModel):
    id: str
    name: str
    width: int
    height: int
    added_at: Time
    description: str | None
    key: str = Field(description="Its media key")


class Added(BaseModel):
    collection: str
    added: list[str]
    restored: list[str] = Field(description="Photos that it held already, but whose files were lost")
    duplicates: list[str]
    strays: list[str] = Field(description="Files that are not pictures")
    unreadable: list[FieldProblem]


class Removed(BaseModel):
    removed: int


class Asset(BaseModel):
    name: str
    kind: str
    size: int


@router.get("/collections", response_model=Page[Collection])
def list_collections(ctx: Owner, paging: Paged) -> Any:
    return paging.cut([each._asdict() for each in collections.list_collections(ctx)])


@router.delete("/collections/{name}")
def remove_collection(ctx: Owner, name: str) -> Removed:
    return Removed(removed=collections.remove_collection(ctx, name))


@router.get("/collections/{name}/images", response_model=Page[Image])
def list_images(ctx: Owner, name: str, paging: Paged) -> Any:
    return paging.cut([plain(each._asdict()) for each in collections.list_images(ctx, name)])


# `path`, so that a name with a slash arrives and is refused by the rule for names.
@router.post("/collections/{name:path}/images", status_code=201, response_model=Added)
def upload_images(ctx: Owner, name: str, files: list[UploadFile], skip_unreadable: bool = False) -> Any:
    """Add pictures or zip files of them, making the collection if it is new. One bad file refuses them all."""
    added = collections.add_images(ctx, name, map(read_upload, files), skip_unreadable=skip_unreadable)
    return vars(added) | {"unreadable": [problem._asdict() for problem in added.unreadable]}


@router.delete("/collections/{name}/images/{image_id}")
def remove_image(ctx: Owner, name: str, image_id: str) -> Removed:
    return Removed(removed=collections.remove_images(ctx, name, [image_id]))


@router.get("/assets", response_model=Page[Asset])
def list_assets(ctx: Owner, paging: Paged) -> Any:
    return paging.cut([each._asdict() for each in assets.list_assets(ctx)])


@router.put("/assets/{name}", response_model=Asset)
def upload_asset(ctx: Owner, name: str, file: UploadFile) -> Any:
    """A font, logo or audio file; the file name's ending tells which."""
    return assets.add_asset(ctx, name, read_upload(file))._asdict()


@router.delete("/assets/{name}")
def remove_asset(ctx: Owner, name: str) -> Removed:
    assets.remove_asset(ctx, name)
    return Removed(removed=1)
