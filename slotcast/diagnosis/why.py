"""`why`: the state of an automation, run or job, the reason for it, and the next step."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, func, select, text, tuple_

from slotcast import choices
from slotcast.accounts.connections import is_direct, platform_in
from slotcast.accounts.reach import Reach
from slotcast.actions.automation_list import needs_approval, next_post, with_runs
from slotcast.actions.decisions import slot_at
from slotcast.checks.obstacles import ALL_PAUSED, obstacles
from slotcast.choices import Action, Bar, Standing
from slotcast.content import forecast, uses
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.lifecycle import queue_line
from slotcast.lifecycle.caps import Caps, together
from slotcast.lifecycle.change import planned_runs
from slotcast.notify import heartbeat
from slotcast.publish import ledger
from slotcast.runs import notices, planning, work
from slotcast.runs.causes import CARRIES_ON
from slotcast.runs.records import Run, run_id
from slotcast.schemas.automation import Automation
from slotcast.store import automations, holds
from slotcast.store.automations import Stored
from slotcast.store.owners import is_all_paused
from slotcast.store.states import WORKING, JobStatus, PubStatus, RunStatus
from slotcast.store.tables import OPEN_JOB, jobs, millis, runs
from slotcast.support import clock
from slotcast.support.advice import Note, Step, advice_in
from slotcast.support.counting import counted
from slotcast.support.errors import NotFoundError
from slotcast.support.reasons import Code
from slotcast.views import listings

DAY = timedelta(days=1)
MOST_NAMED = 3
STATES = {
    "ready_for_review": "is awaiting review",
    "awaiting_manual_post": "is waiting for you to post it",
    "draft": "is a draft",
    "failed": "failed",
    "missed": "was missed",
    "skipped": "was skipped",
    "cancelled": "was cancelled",
}


def why(ctx: Context, ref: str) -> str:
    with ctx.db.connect() as conn:
        if stored := automations.find(conn, ctx.owner, ref):
            Reach(conn, ctx).require_automation(ref)
            sentences = [_automation(conn, ctx, stored), *_lingering(conn, ctx, stored)]
            return Note(*sentences)
        try:
            return about_run(conn, ctx, listings.find_run(conn, ctx.owner, ref))
        except NotFoundError:
            pass
        try:
            job = listings.find_job(conn, ctx.owner, ref)
        except NotFoundError:
            raise NotFoundError(Note(f"No automation, run or job is called {ref!r}.", Step.AUTOMATIONS())) from None
        Reach(conn, ctx).require_run(job.subject)
        if job.status == JobStatus.COMPLETED and job.type not in notices.JOB_TYPES.values():
            run = listings.find_run(conn, ctx.owner, job.subject)
            return Note(f"Job {job.id} is completed.", about_run(conn, ctx, run))
        return Note(f"Job {job.id} ({job.type})", _job(conn, ctx, job))


def why_slot(ctx: Context, automation_id: str, slot: datetime, account: str = "") -> str:
    """One slot, by its time before jitter: when its post is made, what happens then, and what stands in the way."""
    with ctx.db.connect() as conn:
        stored, now = automations.get(conn, ctx.owner, automation_id), clock.now()
        has_own_runs = stored.live and account.lower() in map(str.lower, stored.run_accounts or ())
        Reach(conn, ctx).require_automation(automation_id, account if has_own_runs else "")
        automation = stored.automation.for_account(account)
        id_ = run_id(ctx.owner, stored.id, clock.iso(slot), account)
        if row := conn.execute(select(runs).where(runs.c.owner_id == ctx.owner, runs.c.id == id_)).first():
            run = Run(*row)
            job = queue.find(conn, work.job_of(run).id)
            if not (run.status == RunStatus.ACCEPTED and job and job.available_at > now and not job.last_error):
                return about_run(conn, ctx, run)
            due, start = row.scheduled_for, job.available_at
        elif automation.is_queue or not stored.live:
            return _automation(conn, ctx, stored)
        else:
            planned = planned_runs(ctx.owner, automation, slot_at(ctx.owner, automation, slot))
            due = next((new for new in planned if new.account.lower() == account.lower()), planned[0]).scheduled_for
            start = due - timedelta(minutes=automation.lead_minutes)
        caps, turn = Caps.load(conn, ctx.owner), (stored.id, millis(slot), account.lower())
        if caps.leaves_out(turn):
            return Note(f"The slot of {clock.show(due)} is left out.", together(caps.of_turn(turn).values()).note)
        if due < now - ctx.functions.scheduler.lookback:
            story = [f"The slot of {clock.show(due)} was missed. {planning.MISSED.text}"]
        elif turn in forecast.unsupplied(conn, ctx.owner, [stored.id], slot + DAY, left_out=caps.leaves_out):
            story = [f"There is nothing to post at {clock.show(due)}.", uses.none_left(automation)]
        else:
            story = [f"This post is planned for {clock.show(due)}.", _plan(automation, start)]
            story += [f"It is left out for {name}. {why.text}" for name, why in caps.of_turn(turn).items()]
        if account:
            automation = automation.model_copy(update={"accounts": [account]})
        silent = [holds.reason(conn) or heartbeat.silence(conn, ctx, name) for name in heartbeat.NAMES]
        short = forecast.shortages(conn, ctx.owner, [stored.automation], caps.leaves_out).get(stored.id)
        trouble = [*obstacles(conn, ctx, automation), short, *silent]
        return Note(*dict.fromkeys([*story, *trouble]))


def _plan(automation: Automation, start: datetime) -> str:
    made = "is due to be generated now" if start <= clock.now() else f"will be generated at {clock.show(start)}"
    if automation.content.themes:
        made = f"is written with its week's plan, or else {made}"
    if automation.posting_mode == "manual":
        return f"It {made}, and then waits for you to post it."
    return f"It {made}, and then {'waits for your approval' if needs_approval(automation) else 'posts by itself'}."


def about_run(conn: Connection, ctx: Context, run: Run) -> str:
    Reach(conn, ctx).require_run(run.id)
    job = queue.find(conn, work.job_of(run).id)
    if run.status in WORKING and job:
        return Note(f"{run.label},", _job(conn, ctx, job))
    now = choices.standing(conn, ctx, run)
    if run.status == RunStatus.POSTED:
        direct = any(is_direct(pub.account_id) for pub in now.pubs)
        how = (
            "was posted by hand" if run.code == Code.BY_HAND else "is prepared" if direct else "was handed to PostFast"
        )
        steps = now.next_steps if Bar.NOT_FAILED not in now.bars else []
        return Note(f"{run.label}, {how}.", *map(_publication, now.pubs), *_unsettled(now), *steps)
    if run.code == Code.LEFT_OUT and run.why:
        return Note(f"{run.label}, {'is' if run.ahead else 'was'} left out.", run.why.note, *_unsettled(now))
    steps = now.next_steps
    if run.status == RunStatus.FAILED and run.why and run.why.mendable:
        steps = [Note(CARRIES_ON, *advice_in(*(account.fault for account in now.targets or ())))]
    elif run.status == RunStatus.CANCELLED and run.automation_id:
        steps = ["It reopens if that is undone before its time."] if run.ahead else []
    state = f"{run.label}, {STATES.get(run.status, 'is ' + run.status)}."
    return Note(state, run.why.note if run.why else run.reason, *_unsettled(now), *steps)


def _automation(conn: Connection, ctx: Context, stored: Stored) -> str:
    automation, resume = stored.automation, Step.RESUME_AUTOMATION(stored.id)
    if automation.status != "live" and not stored.paused_by_command:
        return Note(f"{stored.id} is not live: its status is paused.", resume)
    if stored.paused_by_command or automation.schedule.paused:
        how = "" if stored.paused_by_command else " by schedule.paused"
        return Note(f"{stored.id} is paused{how}.", resume)
    if is_all_paused(conn, ctx.owner):
        return Note(f"{stored.id} is on hold.", ALL_PAUSED)
    upcoming = next_post(with_runs(conn, ctx.owner, [stored])[0])
    if upcoming is None:
        return f"{stored.id} is live but has no slots: every posting time is switched off. Enable one."
    opening = f"{stored.id} is live; its next slot is {clock.show(upcoming)}."
    caps = Caps.load(conn, ctx.owner, automation.accounts if automation.posting_mode != "manual" else [])
    days = ((name, caps.day_of(name, upcoming)) for name in automation.accounts)
    opening = Note(opening, *islice((caps.why_full(*each).text for each in days if caps.most(*each)), MOST_NAMED))
    if automation.is_queue:
        waiting = counted(len(queue_line.read(conn, ctx.owner, stored.id).waiting), "post")
        opening = Note(opening, f"It is a queue, with {waiting} in line.", Step.QUEUE(stored.id))
    trouble = [holds.reason(conn) or heartbeat.silence(conn, ctx, "scheduler"), *obstacles(conn, ctx, automation)]
    mine = select(runs).where(runs.c.owner_id == ctx.owner, runs.c.automation_id == stored.id, runs.c.slot.is_not(None))
    latest = conn.execute(mine.order_by(runs.c.slot.desc()).limit(1)).first()
    story = Note("Latest run:", about_run(conn, ctx, Run(*latest))) if latest else None
    if not (latest and latest.status in WORKING):
        short = forecast.shortages(conn, ctx.owner, [automation], caps.leaves_out).get(automation.id)
        trouble += [heartbeat.silence(conn, ctx, "worker"), short]
    news = [each for each in trouble if each and each not in (story or "")]
    return Note(opening, *news, story)


def _lingering(conn: Connection, ctx: Context, stored: Stored) -> Iterator[str]:
    """Posts that were withdrawn here, but that PostFast still has."""
    for pub, send in ledger.lingering(conn, ctx.owner, ledger.of_automations([stored.id])):
        if send.stray:
            yield f"Its post to {pub.account} for {clock.show(send.scheduled_at)} is still at PostFast and may go out."


def _job(conn: Connection, ctx: Context, job: Row[Any]) -> str:
    now, attempt = clock.now(), f"attempt {job.attempts} of {job.max_attempts}"
    if job.status == JobStatus.COMPLETED:
        return "is completed."
    if job.status == JobStatus.DEAD:
        return Note(f"is dead after {attempt}. {job.last_error}", Step.RETRY_JOB(job.id))
    if job.status == JobStatus.PROCESSING and job.leased_until > now:
        return f"is in progress: lease held by {job.leased_by} until {clock.show(job.leased_until)} ({attempt})."
    if job.status == JobStatus.PROCESSING:
        state = f"is waiting for another worker: the lease of {job.leased_by} ran out."
    elif job.available_at > now and job.last_error:
        state = f"is backing off until {clock.show(job.available_at)}. {job.last_error} It will try again by itself."
    elif job.available_at > now:
        state = f"starts at {clock.show(job.available_at)}."
    else:
        before = tuple_(jobs.c.priority, jobs.c.available_at, jobs.c.id) < (job.priority, job.available_at, job.id)
        ahead = conn.scalar(select(func.count()).where(text(OPEN_JOB), jobs.c.available_at <= now, before))
        state = f"is waiting behind {counted(ahead, 'job')}." if ahead else "is next in the queue."
    return Note(state, holds.reason(conn) or heartbeat.silence(conn, ctx, "worker"))


def _publication(pub: ledger.Publication) -> str:
    at = pub.published_at or (pub.scheduled_at if pub.status == PubStatus.SCHEDULED else None)
    when = f" {'for' if pub.status == PubStatus.SCHEDULED else 'at'} {clock.show(at)}" if at else ""
    return Note(f"{pub.account}: {pub.status}{when}.", pub.reason)


def _unsettled(now: Standing) -> Iterator[str]:
    sends = now.sends
    if now.lingers:
        yield "A post is still at PostFast; the worker keeps trying to delete it."
    if not now.bar(Action.ANSWER):
        for platform in dict.fromkeys(platform_in(pub.account_id) for pub in now.asked):
            yield Note("A post waits for your answer.", Step.NETWORK(str(platform)))
    if any(pub.may_be_out for pub in now.pubs) and not now.bar(Action.RETRY):
        yield "It may be out all the same, so look at the account before you send it again."
    if any(send.unknown and not send.direct for send in sends):
        yield "A request to PostFast got no clear answer; the worker is looking it up."
