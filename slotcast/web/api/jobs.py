"""The queue, alerts, and the state of the install."""

from functools import partial
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from slotcast.actions import decisions
from slotcast.notify import channels
from slotcast.store.states import JobStatus
from slotcast.views import listings, overview
from slotcast.web.api.shapes import Notes, Page, Paged, Time
from slotcast.web.deps import Owner

router = APIRouter(tags=["jobs"])


class Job(BaseModel):
    id: str
    type: str
    status: JobStatus
    dedupe_key: str
    payload: dict[str, Any]
    subject: str | None = Field(description="The id of its run or notice")
    attempts: int
    max_attempts: int
    available_at: Time
    leased_by: str | None
    leased_until: Time | None
    last_error: str | None
    created_at: Time
    finished_at: Time | None


class Function(BaseModel):
    name: str
    ran_at: Time | None
    warning: str | None


class Queue(BaseModel):
    due: int
    oldest_due_at: Time | None
    later: int
    dead: int
    leases: list[Job]
    functions: list[Function]


class Alert(BaseModel):
    id: str
    kind: str
    run_id: str | None
    text: str
    created_at: Time
    sent_at: Time | None


class AlertTrouble(BaseModel):
    channel: channels.Channel | None = Field(description="Null when none is set up")
    text: str


class Status(BaseModel):
    owner: str
    paused: bool
    waiting: int = Field(description="Runs that wait for a person")
    dead_jobs: int
    unconfirmed: int = Field(description="Direct LinkedIn posts that wait for an answer")
    warnings: list[str]
    alert_troubles: list[AlertTrouble] = Field(description="Why alerts would not arrive")


@router.get("/status", response_model=Status)
def get_status(ctx: Owner) -> Any:
    return overview.status(ctx)


@router.get("/jobs", response_model=Page[Job])
def list_jobs(ctx: Owner, paging: Paged, status: JobStatus | None = None) -> Any:
    return paging.of(partial(listings.list_jobs, ctx, status))


@router.get("/jobs/overview", response_model=Queue)
def queue_overview(ctx: Owner) -> Any:
    return overview.of_jobs(ctx)


@router.post("/jobs/{job_id}/retry")
def retry_job(ctx: Owner, job_id: str) -> Notes:
    return Notes(notes=decisions.retry(ctx, job_id))


@router.get("/alerts", response_model=Page[Alert])
def list_alerts(ctx: Owner, paging: Paged) -> Any:
    """Alerts and reminders, the newest first."""
    return paging.of(partial(listings.list_notices, ctx))


@router.post("/alerts/test")
def send_test_message(ctx: Owner) -> Notes:
    """Send a message on every channel that is set up. Answers 409 unless all take it."""
    return Notes(notes=channels.send_test(ctx))
