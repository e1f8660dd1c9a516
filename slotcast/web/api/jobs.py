"""The queue, alerts, feeds, and the state of the install."""

from functools import partial

from fastapi import APIRouter

from slotcast.actions import decisions
from slotcast.notify import channels
from slotcast.schemas.views import Notes
from slotcast.store.states import JobStatus
from slotcast.views import feeds, listings, overview
from slotcast.views.listings import Alert, Job
from slotcast.views.overview import Queue, Status
from slotcast.web.api.shapes import Page, Paged
from slotcast.web.deps import Owner

router = APIRouter(tags=["jobs"])


@router.get("/status")
def get_status(ctx: Owner) -> Status:
    """Say what waits for a person, and whether posting is stopped."""
    return overview.status(ctx)


@router.get("/jobs")
def list_jobs(ctx: Owner, paging: Paged, status: JobStatus | None = None) -> Page[Job]:
    """List jobs, the newest first."""
    return paging.of(partial(listings.list_jobs, ctx, status))


@router.get("/jobs/overview")
def queue_overview(ctx: Owner) -> Queue:
    """Count the jobs, and say when the scheduler and the worker last ran."""
    return overview.of_jobs(ctx)


@router.post("/jobs/{job_id}/retry")
def retry_job(ctx: Owner, job_id: str) -> Notes:
    """Queue a dead job again. It carries on from its saved steps."""
    return decisions.retry(ctx, job_id)


@router.get("/alerts")
def list_alerts(ctx: Owner, paging: Paged) -> Page[Alert]:
    """Alerts and reminders, the newest first."""
    return paging.of(partial(listings.list_notices, ctx))


@router.post("/alerts/test")
def send_test_message(ctx: Owner) -> Notes:
    """Send a message on every channel that is set up. Answers 409 unless all take it."""
    return Notes(notes=channels.send_test(ctx))


@router.get("/feeds", tags=["feeds"])
def list_feeds(ctx: Owner, automation: str | None = None) -> list[feeds.FeedState]:
    """Show the state of each RSS or Atom feed."""
    return feeds.list_feeds(ctx, automation)
