"""A person's decisions about runs and jobs: approve, reject, skip, retry."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from slotcast.actions.automations import ALL_PAUSED
from slotcast.content import uses
from slotcast.content.model import content_of, version_of
from slotcast.content.revise import revised
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.jobs.queue import NewJob
from slotcast.lifecycle import one_offs
from slotcast.lifecycle.change import Change, is_out, planned_runs
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import direct, ledger
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, instants
from slotcast.store import automations
from slotcast.store.posts import row_of, settings_of
from slotcast.store.states import WAITING, WORKING, JobStatus, RunStatus, SendState
from slotcast.support import clock
from slotcast.support.errors import ConflictError, NotFoundError
from slotcast.support.reasons import Code, Reason
from slotcast.views import listings

REJECTED = Reason(Code.REJECTED, "Rejected by a person.")
SKIPPED = Reason(Code.SKIPPED, "Skipped by a person.")
RETRIED = "Retried by a person."


def approve(ctx: Context, ref: str, version: str | None = None) -> list[str]:
    """Post the run at its slot, or as soon as PostFast allows. `version` names what the person looked at."""
    with changing(ctx) as change:
        run = lock_run(change, ref)
        direct.require_answered(change.conn, run)
        if run.code == Code.RESTARTED:
            return _already_restarted(run)
        if run.status == RunStatus.POSTED or (run.status in WORKING and run.approved_at):
            return [f"{run.label} is already {'posted' if run.status == RunStatus.POSTED else 'approved'}."]
        automation = settings_of(change.conn, run)
        _check_approvable(change, run, automation, version)
        content = revised(content_of(run), automation)
        if not uses.reclaim(change.conn, ctx.owner, run.id, automation, content, run.slot or clock.now()):
            raise ConflictError("Another run has used this one's script or hook since. Generate a new one.")
        # An approval holds for the version that was seen. Auto mode alone may post what nobody saw.
        approved = content.finished or (automation.posting_mode == "auto" and run.status not in WAITING)
        saved = content.but(review_reasons=[]) if approved else content
        values: dict[str, Any] = {"approved_at": clock.now() if approved else None}
        values |= {"content": saved.model_dump(mode="json")}
        if run.automation_id is None and run.scheduled_for is None and approved:
            values["scheduled_for"] = clock.now()  # a one-off post is found by its time
        _start(change, run, "Approved." if approved else "Generating it for review.", **values)
    if not approved:
        return [f"Not approved yet: {run.label} has to be generated first. Review it once it is ready."]
    when = f"for {clock.show(run.scheduled_for)}" if run.scheduled_for and run.ahead else "as soon as it can"
    return [f"Approved {run.label}. The worker schedules it {when}."]


def reject(ctx: Context, ref: str) -> list[str]:
    """Its script or hook stays used, so that the next slot does not offer it again."""
    with changing(ctx) as change:
        run = stop(change, ref, REJECTED, give_back=False)
    return [f"Rejected {run.label}.", *change.notes]


def skip(ctx: Context, ref: str, at: datetime | None = None) -> list[str]:
    """Skip a run; or, given an automation, its slot at this time (before or after jitter), by default the next."""
    with changing(ctx) as change:
        if stored := automations.find(change.conn, ctx.owner, ref):
            slot = slot_at(ctx.owner, stored.automation, at)
            change.skip_slot(stored.automation, slot, SKIPPED)
            skipped = f"{ref}, slot {clock.show(slot)}"
        else:
            skipped = stop(change, ref, SKIPPED).label
    return [f"Skipped {skipped}.", *change.notes]


def retry(ctx: Context, ref: str) -> list[str]:
    with changing(ctx) as change:
        job = listings.find_job(change.conn, ctx.owner, ref)
        run = records.lock(change.conn, job.subject) if job.type in work.JOB_TYPES.values() else None
        if run or job.type == work.PUBLISH:
            direct.require_answered(change.conn, run or records.lock(change.conn, job.subject))
        job = listings.find_job(change.conn, ctx.owner, job.id)  # as it stands now that its run is locked
        if run and run.code == Code.RESTARTED:
            return _already_restarted(run)
        if job.status != JobStatus.DEAD and not (job.status == JobStatus.QUEUED and job.last_error):
            raise ConflictError(f"Job {job.id} is {job.status}. Only a job that is dead or backing off can be retried.")
        if run:
            _check_sendable(change, run)
            _start(change, run, RETRIED)
        else:
            again = NewJob(*(getattr(job, name) for name in NewJob._fields))._replace(available_at=clock.now())
            queue.restart(change.conn, again, ctx.functions.worker.max_attempts)
    return [f"Job {job.id} is queued again."]


def retry_run(ctx: Context, ref: str) -> list[str]:
    """Try a failed run again. This approves nothing that still needs a review."""
    with changing(ctx) as change:
        run = lock_run(change, ref)
        direct.require_answered(change.conn, run)
        if run.code == Code.RESTARTED:
            return _already_restarted(run)
        if run.status != RunStatus.FAILED:
            raise ConflictError(f"{run.label} is {run.status}. Only a failed run can be retried.")
        _check_sendable(change, run)
        _start(change, run, RETRIED)
    return [f"Trying {run.label} again."]


def _already_restarted(run: Run) -> list[str]:
    return [f"{run.label} has started again by itself."]


def lock_run(change: Change, ref: str) -> Run:
    return records.lock(change.conn, listings.find_run(change.conn, change.ctx.owner, ref).id)


def _start(change: Change, run: Run, why: str, **values: Any) -> None:
    ledger.reopen_refused(change.conn, run, by_person=True)
    work.start(change.conn, change.ctx, run, why, asked_at=clock.now(), **values)


def _check_approvable(change: Change, run: Run, automation: Automation, version: str | None) -> None:
    content = content_of(run)
    if run.status in WORKING:
        raise ConflictError(f"{run.label} is not ready for review yet. `slotcast why {run.id}` says where it stands.")
    if run.status in {RunStatus.SKIPPED, RunStatus.CANCELLED}:
        raise ConflictError(f"{run.label} is {run.status}, so it cannot be approved. {run.reason}")
    if len(content.posts) > 1:
        raise ConflictError(f"PostFast cannot post threads. Copy this one from `slotcast runs show {run.id}`.")
    if version and version != version_of(content):
        raise ConflictError(f"{run.label} has changed since you saw it. Look again: `slotcast runs show {run.id}`.")
    if not automation.accounts:
        raise ConflictError(f"{automation.id} has no accounts to post to. Add one under `accounts`, then approve.")
    _check_sendable(change, run)


def _check_sendable(change: Change, run: Run) -> None:
    if change.all_paused:
        raise ConflictError(ALL_PAUSED)
    if any(send.unknown for send in ledger.sends_of(change.conn, run.id)):
        raise ConflictError(
            f"A post of {run.label} may already be at PostFast, and the worker is still looking it up. "
            "Try again once it has."
        )


def too_late(conn: Connection, run: Run) -> ConflictError:
    if any(send.state == SendState.ASKED for send in ledger.sends_of(conn, run.id)):
        return ConflictError(f"{run.label} may have gone out. Look, then say with `slotcast linkedin answer`.")
    return ConflictError(f"Too late: {run.label} has already gone out. `slotcast why {run.id}` says where.")


def stop(
    change: Change, ref: str, reason: Reason, give_back: bool = True, status: RunStatus = RunStatus.SKIPPED
) -> Run:
    run = lock_run(change, ref)
    pubs = ledger.publications_of(change.conn, run.id)
    if run.status == RunStatus.POSTED and not any(pub.status in ledger.STOPPABLE for pub in pubs):
        raise too_late(change.conn, run)
    if run.automation_id is None and not is_out(pubs):
        one_offs.give_back(change, row_of(change.conn, run.id))
    return run if run.status == RunStatus.SKIPPED else change.cancel(run, reason, status, give_back)


def slot_at(owner: str, automation: Automation, at: datetime | None) -> datetime:
    timetable, now = Timetable.of(automation.schedule), clock.now()
    at = at and at.replace(tzinfo=at.tzinfo or timetable.zone).astimezone(UTC)
    start = (at or now) - timetable.jitter
    span = 2 * timetable.jitter + timedelta(seconds=1) if at else timedelta(days=366)
    for slot in instants(timetable, start, start + span):
        times = [run.scheduled_for for run in planned_runs(owner, automation, slot)]
        if at in {slot, *times} or (at is None and max(times) > now):
            return slot
    which = f"slot at {clock.show(at)}" if at else "slot to come"
    raise NotFoundError(f"{automation.id} has no {which}. `slotcast slots {automation.id}` lists its slots.")
