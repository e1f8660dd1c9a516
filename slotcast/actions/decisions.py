"""A person's decisions about runs and jobs: approve, unapprove, send back, reject, skip, retry."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from slotcast import choices
from slotcast.accounts.reach import Reach
from slotcast.checks.daily_limits import late_fault
from slotcast.choices import Action, Bar, Standing
from slotcast.content import uses
from slotcast.content.model import RunContent, SentBack, content_of, version_of
from slotcast.content.revise import revised, with_comment
from slotcast.context import Context, Role, needs
from slotcast.jobs import queue
from slotcast.jobs.queue import NewJob
from slotcast.lifecycle import one_offs, queue_line
from slotcast.lifecycle.change import Change, is_out, planned_runs
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import ledger
from slotcast.runs import notices, records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Notes
from slotcast.slots import instants, timetable_of
from slotcast.store import automations
from slotcast.store.database import storable
from slotcast.store.posts import row_of, settings_of
from slotcast.store.states import WAITING, JobStatus, PubStatus, RunStatus
from slotcast.support import clock
from slotcast.support.advice import Advice, Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem
from slotcast.support.reasons import TURNED_DOWN, Code, Reason
from slotcast.views import listings

REJECTED = Reason(Code.REJECTED, "Rejected by a person.")
SKIPPED = Reason(Code.SKIPPED, "Skipped by a person.")
UNAPPROVED = Reason(Code.NEEDS_REVIEW, "Sent back to review by a person.")
RETRIED = "Retried by a person."
LONGEST_COMMENT = 2000


@needs(Role.REVIEWER)
def approve(ctx: Context, ref: str, version: str | None = None) -> Notes:
    """Post the run at its slot, or as soon as PostFast allows. `version` names what the person looked at."""
    with changing(ctx) as change:
        now = lock_run(change, ref)
        if already := now.require(Action.APPROVE):
            return Notes(notes=already)
        run, automation = now.run, settings_of(change.conn, now.run)
        require_version(run, version)
        content = revised(content_of(run), automation)
        if not uses.reclaim(change.conn, ctx.owner, run.id, automation, content, run.slot or clock.now()):
            raise ConflictError("Another run has used this one's script or hook since. Generate a new one.")
        # An approval holds for the version that was seen. Auto mode alone may post what nobody saw.
        approved = content.finished or (automation.posting_mode == "auto" and run.status not in WAITING)
        served = {pub.account_id for pub in now.pubs if pub.reached_postfast}
        getting = [each for each in now.targets or () if each not in now.paused and each.id not in served]
        if approved and not run.ahead and (full := late_fault(change.conn, run, getting)):
            raise ConflictError(Note(full, "Today is full. Post this another day, or raise the cap.", Step.ACCOUNTS()))
        cleared = content.but(review_reasons=[], sent_back=None, kept=content.finished or content.kept)
        saved = cleared if approved else content
        values: dict[str, Any] = {"approved_at": clock.now() if approved else None}
        values |= {"content": saved.model_dump(mode="json")}
        if run.automation_id is None and run.scheduled_for is None and approved:
            values["scheduled_for"] = clock.now()  # a one-off post is found by its time
        unanswered = [pub for pub in now.pubs if not pub.reached_postfast]  # what PostFast failed needs a retry
        _start(change, run, unanswered, "Approved." if approved else "Generating it for review.", **values)
    if not approved:
        return Notes.of(
            f"Not approved yet: {run.label} has to be generated first. Review it once it is ready.", *change.notes
        )
    when = f"for {clock.show(run.scheduled_for)}" if run.scheduled_for and run.ahead else "as soon as it can"
    undo = content.finished and not any(pub.out for pub in now.pubs) and Step.UNAPPROVE(run.id)
    left_out = [f"{account.name} is paused, so it does not get it." for account in now.paused]
    return Notes.of(Note(f"Approved {run.label}. The worker schedules it {when}.", undo), *left_out, *change.notes)


@needs(Role.REVIEWER)
def unapprove(ctx: Context, ref: str) -> Notes:
    """Withdraw a run that is approved or scheduled, and have it wait for an approval in any posting mode."""
    with changing(ctx) as change:
        now = lock_run(change, ref)
        now.require(Action.UNAPPROVE)
        run = _to_review(change, now, UNAPPROVED, now.content.but(review_reasons=[UNAPPROVED.text]))
    return Notes.of(f"{run.label} waits for your approval.", *change.notes)


@needs(Role.REVIEWER)
def send_back(ctx: Context, ref: str, comment: str, version: str | None = None) -> Notes:
    """Ask for changes. The run does not go out meanwhile, and its next edit returns it to review."""
    if not 0 < len(comment := comment.strip()) <= LONGEST_COMMENT:
        raise InputError([Problem("comment", f"must say what to change, in at most {LONGEST_COMMENT:,} characters")])
    wish = SentBack(by=ctx.actor.name, comment=storable(comment))
    with changing(ctx) as change:
        now = lock_run(change, ref)
        now.require(Action.SEND_BACK)
        require_version(now.run, version)
        reason, content = Reason(Code.SENT_BACK, wish.text), with_comment(now.content, wish, wish.text)
        run = _to_review(change, now, reason, content, asked_at=clock.now())
        text = Note(f"Changes wanted: {run.label}.", wish.text, Step.SHOW(run.id), sep="\n")
        notices.remind(change.conn, ctx, f"sent-back:{run.id}:{version_of(content)}:{wish.text}", text, None)
    return Notes.of(f"Sent {run.label} back. It returns to review once it is edited.", *change.notes)


def _to_review(change: Change, now: Standing, reason: Reason, content: RunContent, **values: Any) -> Run:
    work.stop(change.conn, run := now.run)
    status = run.status if run.status in WAITING else RunStatus.READY_FOR_REVIEW if run.slot else RunStatus.DRAFT
    values |= {"content": content.model_dump(mode="json"), "approved_at": None}
    run = records.move(change.conn, run, status, reason, **values)
    change.withdraw(run, now.pubs, UNAPPROVED)
    return conclude(change.conn, change.ctx, run)


@needs(Role.REVIEWER)
def reject(ctx: Context, ref: str) -> Notes:
    """Its script or hook stays used, so that the next slot does not offer it again."""
    with changing(ctx) as change:
        run = stop(change, ref, REJECTED, give_back=False)
    return Notes.of(Note(f"Rejected {run.label}.", undo_of(run)), *change.notes)


@needs(Role.REVIEWER)
def skip(ctx: Context, ref: str, at: datetime | None = None, account: str = "") -> Notes:
    """Skip a run; or, given an automation, its slot at this time (before or after jitter), by default the next.

    With `account`, only that account's own post of the slot is skipped.
    """
    with changing(ctx) as change:
        if stored := automations.find(change.conn, ctx.owner, ref):
            Reach(change.conn, ctx).require_automation(ref, account)
        if stored and account:
            said = _skip_for(change, stored.automation, account, at)
        elif stored:
            slot = slot_at(ctx.owner, stored.automation, at)
            change.skip_slot(stored.automation, slot, SKIPPED)
            said = Note(f"Skipped {ref}, slot {clock.show(slot)}.", Step.REOPEN_SLOT(ref, clock.iso(slot)))
        else:
            run = stop(change, ref, SKIPPED)
            said = Note(f"Skipped {run.label}.", undo_of(run))
    return Notes.of(said, *change.notes)


def _skip_for(change: Change, automation: Automation, account: str, at: datetime | None) -> Note:
    alone = automation.for_account(account).model_copy(update={"accounts": automation.run_accounts_named(account)})
    slot = slot_at(change.ctx.owner, alone, at)
    change.skip_slot(alone, slot, SKIPPED)
    run = records.lock(change.conn, planned_runs(change.ctx.owner, alone, slot)[0].id)
    return Note(f"Skipped {run.label}.", undo_of(run))


def undo_of(stopped: Run) -> Advice | None:
    return Step.REOPEN(stopped.id) if stopped.code in TURNED_DOWN else None


@needs(Role.REVIEWER, everywhere=True)
def retry(ctx: Context, ref: str) -> Notes:
    with changing(ctx) as change:
        job = listings.find_job(change.conn, ctx.owner, ref)
        makes_run = job.type in work.JOB_TYPES.values()
        if makes_run or job.type == work.PUBLISH:
            now = lock_run(change, job.subject)
            now.require_none(Bar.UNANSWERED)
        job = listings.find_job(change.conn, ctx.owner, job.id)  # as it stands now that its run is locked
        if makes_run and (already := now.require_none(Bar.RESTARTED)):
            return Notes(notes=already)
        if job.status != JobStatus.DEAD and not (job.status == JobStatus.QUEUED and job.last_error):
            raise ConflictError(f"Job {job.id} is {job.status}. Only a job that is dead or backing off can be retried.")
        if makes_run:
            now.require_none(*choices.TO_SEND)
            _start(change, now.run, [pub for pub in now.pubs if not pub.reached_postfast], RETRIED)
        else:
            again = NewJob(*(getattr(job, name) for name in NewJob._fields))._replace(available_at=clock.now())
            queue.restart(change.conn, again, ctx.functions.worker.max_attempts)
    return Notes.of(f"Job {job.id} is queued again.", *change.notes)


@needs(Role.REVIEWER)
def retry_run(ctx: Context, ref: str) -> Notes:
    """Try a failed run again, or send what failed and the rest of a stopped thread. It approves nothing in review."""
    with changing(ctx) as change:
        now = lock_run(change, ref)
        if already := now.require(Action.RETRY):
            return Notes(notes=already)
        failed = [pub for pub in now.pubs if pub.status == PubStatus.FAILED]
        stopped = [pub for pub in now.pubs if pub.stopped]
        again = [pub for pub in failed if pub.code != Code.DROPPED] or ([] if stopped else failed)
        # What was handed over once needs no review for being late.
        handed_over = any(pub.post_id for pub in again) or any(pub.begun for pub in [*again, *stopped])
        approved_at = now.run.approved_at or (clock.now() if handed_over else None)
        ledger.take_back_stops(change.conn, now.run, stopped)
        _start(change, now.run, again, RETRIED, approved_at=approved_at)
    return Notes.of(f"Trying {now.run.label} again.", *change.notes)


def lock_run(change: Change, ref: str) -> Standing:
    run = records.lock(change.conn, listings.find_run(change.conn, change.ctx.owner, ref).id)
    if run.automation_id is None and (automation_id := queue_line.queue_of(change.conn, run.id)):
        change.queues.add(automation_id)
    return choices.standing(change.conn, change.ctx, run)


def require_version(run: Run, version: str | None) -> None:
    if version and version != version_of(content_of(run)):
        raise ConflictError(Note(f"{run.label} has changed since you saw it. Look at it again.", Step.SHOW(run.id)))


def _start(change: Change, run: Run, again: Sequence[ledger.Publication], why: str, **values: Any) -> None:
    """Of the posts that may be out, only those in `again` are sent again."""
    change.notes += ledger.write_off(change.conn, run, again)
    ledger.reopen_refused(change.conn, run)
    work.start(change.conn, change.ctx, run, why, asked_at=clock.now(), **values)


def stop(
    change: Change, ref: str, reason: Reason, give_back: bool = True, status: RunStatus = RunStatus.SKIPPED
) -> Run:
    now = lock_run(change, ref)
    if now.require(Action.SKIP if give_back else Action.REJECT):
        return now.run
    if now.run.automation_id is None and not is_out(now.pubs):
        one_offs.give_back(change, row := row_of(change.conn, now.run.id))
        reason = reason._replace(target=row.slot_of)
    change.notes += (doubts := ledger.write_off(change.conn, now.run, now.pubs))
    return change.cancel(now.run, reason, status, give_back and not doubts)


def slot_at(owner: str, automation: Automation, at: datetime | None) -> datetime:
    timetable, now = timetable_of(automation), clock.now()
    at = at and at.replace(tzinfo=at.tzinfo or timetable.zone).astimezone(UTC)
    start = (at or now) - timetable.jitter
    span = 2 * timetable.jitter + timedelta(seconds=1) if at else timedelta(days=366)
    for slot in instants(timetable, start, start + span):
        times = [run.scheduled_for for run in planned_runs(owner, automation, slot)]
        if at in {slot, *times} or (at is None and max(times) > now):
            return slot
    which = f"slot at {clock.show(at)}" if at else "slot to come"
    raise NotFoundError(Note(f"{automation.id} has no {which}.", Step.SLOTS(automation.id)))
