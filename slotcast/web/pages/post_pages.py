"""One-off posts, the queue of runs that wait for a person, one run's own page, and how published posts did."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from math import ceil, log10
from typing import Any, Literal, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from slotcast.actions import automation_list, outputs
from slotcast.actions.one_offs import post_imports, post_list, post_queues
from slotcast.analytics import results
from slotcast.analytics.shapes import Metric
from slotcast.choices import Action
from slotcast.context import Context, Role
from slotcast.diagnosis import why
from slotcast.imports.post_columns import CHOICES
from slotcast.render.frame import SIZES, safe_zone
from slotcast.schemas.look import Layout, Position, StyleName, TextSize
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.post import written_options
from slotcast.schemas.zones import zone_names
from slotcast.store.states import WAITING
from slotcast.support import clock
from slotcast.views import overview, zones
from slotcast.web.api.results import Filtered
from slotcast.web.api.shapes import Date
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, first_page, page, viewer_zone

router = APIRouter()

SIZE = 30
MOST_AUTOMATIONS = 200


@router.get("/posts")
def posts_page(
    request: Request, ctx: Owner, which: Literal["coming", "past"] = "coming", offset: Offset = 0
) -> Response:
    found = post_list.list_posts(ctx, which, SIZE + 1, offset)
    if offset and not found:
        return first_page(request)
    paging = {"offset": offset, "size": SIZE, "more": len(found) > SIZE}
    return page(request, ctx, "posts.html", posts=found[:SIZE], which=which, queues=post_queues.ids(ctx), **paging)


@router.get("/posts/new")
def new_post_page(request: Request, ctx: Owner, day: Date | None = None) -> Response:
    ctx.actor.require(Role.WRITER, "write a post")
    return _composer(request, ctx, None, _usual_time(day, viewer_zone(request)) if day else None)


def _usual_time(day: date, zone: tzinfo) -> datetime:
    """Nine in the morning, or a full hour that leaves time to write."""
    soon = (clock.now().astimezone(zone) + timedelta(minutes=90)).replace(minute=0, second=0, microsecond=0)
    return max(datetime.combine(day, time(9), zone), soon)


@router.get("/posts/import")
def import_posts_page(request: Request, ctx: Owner) -> Response:
    ids = [stored.id for stored in automation_list.page(ctx, limit=MOST_AUTOMATIONS)]
    shown = {"zones": zone_names().values(), "automations": ids, "imports": post_imports.list_imports(ctx)}
    return page(request, ctx, "post_import.html", choices=CHOICES, **shown)


@router.get("/posts/{post_id}")
def post_page(request: Request, ctx: Owner, post_id: str) -> Response:
    post = post_list.show(ctx, post_id)
    if not (Action.MOVE in post.actions or ctx.actor.may(Role.REVIEWER)):
        return RedirectResponse(f"/runs/{post.id}", 303)
    return _composer(request, ctx, post)


def _composer(request: Request, ctx: Context, post: post_list.PostState | None, at: datetime | None = None) -> Response:
    live = [stored.id for stored in automation_list.page(ctx, limit=MOST_AUTOMATIONS, live_only=True)]
    names = dict.fromkeys([*(post.accounts if post else []), *post_list.account_choices(ctx)])
    options = "\n".join(written_options(PlatformOptions(**post.options))) if post else ""
    queues = post_queues.ids(ctx)
    slots = {"automations": list(dict.fromkeys([*queues, *live])), "queues": queues}
    slots["asked"] = [id_ for id_ in queues if id_ == request.query_params.get("queue")]
    return page(
        request,
        ctx,
        "post.html",
        post=post,
        at=post.scheduled_for if post else at,
        accounts=names,
        options=options,
        **slots,
    )


SLIDE_CHOICES = {
    "layout": get_args(Layout),
    "position": get_args(Position),
    "style": get_args(StyleName),
    "size": get_args(TextSize),
}
FRAMES = {ratio: (*size, safe_zone(ratio, centered=False)) for ratio, size in SIZES.items()}


@router.get("/review")
def show_queue(request: Request, ctx: Owner, offset: Offset = 0) -> Response:
    runs = outputs.review_queue(ctx, SIZE, offset)
    if offset and not runs:
        return first_page(request)
    return _with_runs(request, ctx, "review.html", runs, runs=runs, offset=offset, size=SIZE)


@router.get("/runs/{run_id}")
def show_run(request: Request, ctx: Owner, run_id: str) -> Response:
    run = outputs.show(ctx, run_id)
    progress = why.why(ctx, run.id) if run.state == "generating" else ""
    return _with_runs(request, ctx, "run.html", [run], run=run, progress=progress)


def _with_runs(
    request: Request, ctx: Context, template: str, shown: Sequence[outputs.RunWithContent], **values: Any
) -> Response:
    values["one_offs"] = {run.id: post_list.show(ctx, run.id) for run in shown if run.automation_id is None}
    ids = [run.automation_id for run in shown if run.automation_id]
    values["zones"] = zones.load(ctx, (run.automation_id or run.id for run in shown))
    names, targets = overview.names(ctx, ids), overview.targets(ctx, ids)
    values["slide_choices"] = SLIDE_CHOICES
    return page(request, ctx, template, names=names, targets=targets, frames=FRAMES, waiting=WAITING, **values)


@router.get("/results")
def show_results(request: Request, ctx: Owner, which: Filtered, metric: Metric | None = None) -> Response:
    report = results.report(ctx, which, metric)
    return page(
        request,
        ctx,
        "results.html",
        report=report,
        top=_axis_top(max((step.total or 0 for step in report.trend), default=0)),
        which=which,
        days=which.days or results.USUAL_DAYS,
        query=request.url.query,
        names=overview.names(ctx, [group.label for group in report.automations[: overview.MENU]]),
        accounts=sorted({*overview.account_names(ctx), *(group.label for group in report.accounts[: overview.MENU])}),
    )


def _axis_top(highest: int) -> int:
    """A round number at or above it, whose half is round too."""
    step = 2 * 10 ** max(0, int(log10(max(highest, 1) / 2)))
    return int(max(1, ceil(highest / step)) * step)


QUEUED_A_PAGE = 50


@router.get("/queues/{automation_id}")
def queue_page(request: Request, ctx: Owner, automation_id: str, offset: Offset = 0) -> Response:
    queue = post_queues.show(ctx, automation_id, QUEUED_A_PAGE, offset)
    if offset and not queue.posts:
        return first_page(request)
    return page(request, ctx, "queue.html", queue=queue, queues=post_queues.ids(ctx), offset=offset, size=QUEUED_A_PAGE)
