"""Reading runs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from slotcast.actions import outputs
from slotcast.actions.outputs import RunDetail, RunWithContent
from slotcast.store.states import RunStatus
from slotcast.views import listings
from slotcast.views.listings import RunSummary
from slotcast.web.api.shapes import Page, Paged, download
from slotcast.web.deps import Owner

router = APIRouter(tags=["runs"])


@router.get("/runs")
def list_runs(
    ctx: Owner,
    paging: Paged,
    automation: str | None = None,
    status: Annotated[str | None, Query(pattern=f"^({'|'.join([status.value for status in RunStatus])})$")] = None,
) -> Page[RunSummary]:
    """Those without a date first, then the latest first."""
    return paging.of(partial(listings.list_runs, ctx, automation, status))


@router.get("/review")
def review_queue(ctx: Owner, paging: Paged) -> Page[RunWithContent]:
    """The runs that wait for a person, the earliest slot first."""
    return paging.of(partial(outputs.review_queue, ctx))


@router.get("/runs/{run_id}")
def get_run(ctx: Owner, run_id: str) -> RunDetail:
    return outputs.show(ctx, run_id)


@router.get("/runs/{run_id}/download", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_run(ctx: Owner, run_id: str, png: bool = False) -> Response:
    """Its slides, video and text as a zip file."""
    from slotcast.render.export import zip_files

    run = outputs.show(ctx, run_id)
    name = f"{run.automation_id or 'post'}-{run.id[:8]}.zip"
    return download(zip_files(outputs.export(ctx, run.id, png)), name, "application/zip")
