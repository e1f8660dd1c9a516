"""How published posts did."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from slotcast.analytics import results
from slotcast.analytics.shapes import Interval, Metric, Report
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import download
from slotcast.web.deps import Owner

router = APIRouter(tags=["results"])

Name = Annotated[str | None, Query(max_length=200, pattern=r"^[^\x00]*$")]


def _filter(
    automation: Name = None,
    account: Name = None,
    first: Annotated[date | None, Query(alias="from")] = None,
    last: Annotated[date | None, Query(alias="to", description="Included; today if left out")] = None,
    days: Annotated[int | None, Query(description=f"In place of `from`; {results.USUAL_DAYS} if left out")] = None,
) -> results.Filter:
    return results.Filter(automation, account, first, last, days)


Filtered = Annotated[results.Filter, Depends(_filter)]


@router.get("/results")
def get_results(ctx: Owner, which: Filtered, metric: Metric | None = None, by: Interval | None = None) -> Report:
    """The trend, the best hooks and times, and the top posts. A missing figure is null."""
    return results.report(ctx, which, metric, by)


@router.get("/results.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_results(ctx: Owner, which: Filtered) -> Response:
    """One row for each post."""
    return download(results.export(ctx, which), "results.csv", "text/csv")


@router.post("/results/refresh")
def refresh_results(ctx: Owner, which: Filtered) -> Notes:
    """Pull the period's figures now."""
    return Notes.of(f"Posts with fresh figures: {results.refresh(ctx, which):,}.")
