"""The queue of runs that wait for a person, and one run's own page."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from slotcast.actions import outputs
from slotcast.actions.one_offs import post_list
from slotcast.context import Context
from slotcast.render.frame import SIZES, safe_zone
from slotcast.store.states import WAITING
from slotcast.views import overview
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, page

SIZE = 30
FRAMES = {ratio: (*size, safe_zone(ratio, centered=False)) for ratio, size in SIZES.items()}

router = APIRouter()


@router.get("/review")
def show_queue(request: Request, ctx: Owner, offset: Offset = 0) -> Response:
    runs = outputs.review_queue(ctx, SIZE, offset)
    return _with_runs(request, ctx, "review.html", runs, runs=runs, offset=offset, size=SIZE)


@router.get("/runs/{run_id}")
def show_run(request: Request, ctx: Owner, run_id: str) -> Response:
    run = outputs.show(ctx, run_id)
    return _with_runs(request, ctx, "run.html", [run], run=run)


def _with_runs(
    request: Request, ctx: Context, template: str, shown: Sequence[outputs.RunWithContent], **values: Any
) -> Response:
    values["one_offs"] = {run.id: post_list.show(ctx, run.id) for run in shown if run.automation_id is None}
    ids = [run.automation_id for run in shown if run.automation_id]
    names, targets = overview.names(ctx, ids), overview.targets(ctx, ids)
    return page(request, ctx, template, names=names, targets=targets, frames=FRAMES, waiting=WAITING, **values)
