"""The two jobs of a run: the one that makes and posts it, and the one that follows it up."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.jobs.queue import NewJob
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.store.states import RunStatus
from slotcast.store.tables import jobs, runs
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

JOB_TYPES = {"slideshow": "run-automation", "text": "run-x-automation"}
KEY_PREFIXES = {"slideshow": "auto", "text": "x-auto"}
FOLLOW_UP = "follow-up"
REPORT_MISSED = "report-missed"
PUBLISH = "publish-direct"
CLEAN_RENDI = "clean-rendi"
POST_LEAD = timedelta(days=7)  # for a one-off post. Any sooner, and a year's import would fill PostFast's queue
PATIENCE = timedelta(hours=1)  # at least this long is spent on what a person asked for
RECHECK = timedelta(hours=1)  # only matters if a follow-up dies: it sets the real time itself


def slot_job(
    owner: str, automation_id: str, kind: str, account: str, run_id: str, slot: str, due: datetime, start: datetime
) -> NewJob:
    """The priority is the time of the post, so the nearest deadline goes first."""
    key = f"{KEY_PREFIXES[kind]}:{automation_id}:{slot}{account and ':' + account.lower()}"
    payload = {"automationId": automation_id, "scheduledFor": clock.iso(due)}
    return queue.new_job(owner, JOB_TYPES[kind], key, payload, run_id, int(due.timestamp()), start)


def post_job(owner: str, post_id: str, due: datetime, start: datetime) -> NewJob:
    payload = {"automationId": None, "scheduledFor": clock.iso(due)}
    return queue.new_job(owner, JOB_TYPES["text"], _post_key(post_id), payload, post_id, int(due.timestamp()), start)


def post_job_id(owner: str, post_id: str) -> str:
    return queue.job_id(owner, _post_key(post_id))


def _post_key(post_id: str) -> str:
    return f"post:{post_id}"


def job_of(run: Run, lead_minutes: int | None = None) -> NewJob:
    """The run's job, to start `lead_minutes` before its time, or at once."""
    now = clock.now()
    due = run.scheduled_for or now
    if run.automation_id is None:
        return post_job(run.owner_id, run.id, due, max(due - POST_LEAD, now) if run.approved_at else now)
    start = now if lead_minutes is None else due - timedelta(minutes=lead_minutes)
    slot = clock.iso(run.slot) if run.slot else run.id
    return slot_job(run.owner_id, run.automation_id, run.kind, run.account, run.id, slot, due, start)


def deadline(run: Run, max_late_minutes: int) -> datetime:
    """After this, nothing works on the run until a person asks again."""
    late = timedelta(minutes=max_late_minutes)
    asked = run.asked_at + max(late, PATIENCE) if run.asked_at else run.created_at
    return max((run.scheduled_for or run.created_at) + late, asked)


def start(conn: Connection, ctx: Context, run: Run, why: str, lead_minutes: int | None = None, **values: Any) -> Run:
    """Restart the run from its saved steps. A worker that has it now loses its lease."""
    run = records.move(conn, run, RunStatus.ACCEPTED, Reason(Code.STARTED, why), **values)
    queue.restart(conn, job_of(run, lead_minutes), ctx.functions.worker.max_attempts)
    return run


def stop(conn: Connection, run: Run) -> None:
    queue.cancel(conn, job_of(run).id)


def follow_up_job(owner: str, run_id: str) -> NewJob:
    return queue.new_job(owner, FOLLOW_UP, f"follow-up:{run_id}", {"runId": run_id}, run_id, queue.URGENT, clock.now())


def report_missed_job(owner: str, first_run_id: str) -> NewJob:
    key, payload = f"missed:{first_run_id}", {"runId": first_run_id}
    return queue.new_job(owner, REPORT_MISSED, key, payload, first_run_id, queue.URGENT, clock.now())


def follow_up_now(conn: Connection, ctx: Context, run: Run) -> None:
    queue.restart(conn, follow_up_job(run.owner_id, run.id), ctx.functions.worker.max_attempts)
    records.change(conn, run, check_at=clock.now() + RECHECK)


def check_by(conn: Connection, run: Run, latest: datetime) -> None:
    records.change(conn, run, check_at=min(latest, run.check_at or latest))


def publish_key(send_id: int) -> str:
    return f"publish:{send_id}"


def publish_job(run: Run, send_id: int, at: datetime, start: datetime) -> NewJob:
    key, payload = publish_key(send_id), {"runId": run.id, "scheduledFor": clock.iso(at)}
    return queue.new_job(run.owner_id, PUBLISH, key, payload, run.id, queue.PUNCTUAL, start)


_NEXT_CHECK = select(func.min(runs.c.check_at)).where(runs.c.check_at.is_not(None))


def next_check(conn: Connection) -> datetime | None:
    due: datetime | None = conn.scalar(_NEXT_CHECK)
    return due


def enqueue_checks(ctx: Context, limit: int = 200) -> None:
    """Give each run whose check is due a job. Until then the check is only a column, and costs the queue nothing."""
    with ctx.db.transaction() as conn:
        now = clock.now()
        due = select(runs).where(runs.c.check_at <= now).order_by(runs.c.check_at).limit(limit)
        rows = conn.execute(due.with_for_update(skip_locked=True)).all()
        by_job = {follow_up_job(row.owner_id, row.id).id: Run(*row) for row in rows}
        # The worker's loop calls this, so it must not wait for a job's row that a frozen process has locked.
        existing = select(jobs.c.id).where(jobs.c.id.in_(by_job))
        locked = set(conn.scalars(existing)) - set(conn.scalars(existing.with_for_update(skip_locked=True)))
        for job_id, run in by_job.items():
            if job_id not in locked:
                follow_up_now(conn, ctx, run)
