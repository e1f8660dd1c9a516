"""Reading runs."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from slotcast.actions import outputs
from slotcast.store.states import RunStatus
from slotcast.views import listings
from slotcast.views.states import State
from slotcast.web.api.shapes import Page, Paged, Time
from slotcast.web.deps import Owner

router = APIRouter(tags=["runs"])


class Publication(BaseModel):
    account: str
    account_id: str
    status: str
    reason: str | None
    code: str | None
    post_id: str | None
    scheduled_at: Time | None
    published_at: Time | None
    platform_post_id: str | None


class RunSummary(BaseModel):
    id: str
    automation_id: str | None
    account: str | None
    kind: str
    slot: Time | None
    scheduled_for: Time | None
    status: str
    reason: str | None
    code: str | None
    approved_at: Time | None
    created_at: Time
    publications: list[Publication]


class RunWithContent(RunSummary):
    state: State
    version: str = Field(description="Send it back with an edit or approval, so that neither lands on a later one")
    slides: list[str]
    posts: list[str]
    caption: str
    title: str | None
    first_comment: str | None
    slide_files: dict[str, list[str]] = Field(description="Media keys by ratio")
    video_files: dict[str, str] = Field(description="A media key by ratio")
    photos: list[list[str]] = Field(description="Image ids for each slide")
    files_cleared: bool = Field(description="It has waited past keep_media_days; `redraw` brings its files back")


class Link(BaseModel):
    platform: str
    url: str
    platform_post_id: str | None
    linked_at: Time


class Spend(BaseModel):
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float


class Event(BaseModel):
    at: Time
    text: str
    actor: str | None


class RunDetail(RunWithContent):
    links: list[Link]
    spend: Spend
    events: list[Event]


@router.get("/runs", response_model=Page[RunSummary])
def list_runs(
    ctx: Owner,
    paging: Paged,
    automation: str | None = None,
    status: Annotated[str | None, Query(pattern=f"^({'|'.join([status.value for status in RunStatus])})$")] = None,
) -> Any:
    """Those without a date first, then the latest first."""
    return paging.of(partial(listings.list_runs, ctx, automation, status))


@router.get("/review", response_model=Page[RunWithContent])
def review_queue(ctx: Owner, paging: Paged) -> Any:
    """The runs that wait for a person, the earliest slot first."""
    return paging.of(partial(outputs.review_queue, ctx))


@router.get("/runs/{run_id}", response_model=RunDetail)
def get_run(ctx: Owner, run_id: str) -> Any:
    return outputs.show(ctx, run_id)


@router.get("/runs/{run_id}/download", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_run(ctx: Owner, run_id: str, png: bool = False) -> Response:
    """Its slides, video and text as a zip file."""
    from slotcast.render.export import zip_files

    run = outputs.show(ctx, run_id)
    headers = {"Content-Disposition": f'attachment; filename="{run["automation_id"] or "post"}-{run["id"][:8]}.zip"'}
    return Response(zip_files(outputs.export(ctx, run["id"], png)), headers=headers, media_type="application/zip")
