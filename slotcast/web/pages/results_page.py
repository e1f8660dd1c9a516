"""How published posts did."""

from math import ceil, log10

from fastapi import APIRouter, Request, Response

from slotcast.analytics import results
from slotcast.analytics.shapes import Metric
from slotcast.views import overview
from slotcast.web.api.results import Filtered
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import page

router = APIRouter()


@router.get("/results")
def show_results(request: Request, ctx: Owner, which: Filtered, metric: Metric = "views") -> Response:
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
        accounts=overview.account_names(ctx),
    )


def _axis_top(highest: int) -> int:
    """A round number at or above it, whose half is round too."""
    step = 2 * 10 ** max(0, int(log10(max(highest, 1) / 2)))
    return int(max(1, ceil(highest / step)) * step)
