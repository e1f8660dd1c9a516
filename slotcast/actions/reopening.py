"""Taking back a skip, a rejection, a cancellation or "mark as published"."""

from datetime import datetime
from typing import Any

from sqlalchemy import update

from slotcast import choices
from slotcast.accounts.reach import Reach
from slotcast.actions import decisions, links
from slotcast.checks.daily_limits import run_fault
from slotcast.choices import Action, Bar, Standing
from slotcast.content import uses
from slotcast.content.model import RunContent
from slotcast.content.revise import afresh, revised
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import one_offs, plans, queue_line, saving
from slotcast.lifecycle.change import Change, is_planned_now, planned_runs
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.stopping import PAUSED
from slotcast.lifecycle.withdrawals import changing
from slotcast.notify import reminders
from slotcast.publish import ledger
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Notes
from slotcast.store import automations
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, PubStatus, RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import TURNED_DOWN, Code, Reason

IN_DOUBT = Reason(Code.MAYBE_OUT, "It failed, but may be out all the same.")
NOT_OUT = Reason(Code.ERROR, "It was marked as published, and a person took that back.")
TOO_LATE = "Its time had passed when it was reopened."
NO_SLOT = "Its time is no longer in the schedule."


@needs(Role.REVIEWER)
def reopen(ctx: Context, ref: str, at: datetime | None = None) -> Notes:
    """Reopen a run; or, given an automation, its skipped slot at this time, by default the next."""
    with changing(ctx) as change:
        stored = saving.lock(change, [ref]).get(ref)
        if stored:
            Reach(change.conn, ctx).require_automation(ref)
        found = _skipped_slot(change, stored.automation, at) if stored else [decisions.lock_run(change, ref)]
        said = [_reopen(change, now) for now in found]
    return Notes.of(*said, *change.notes)


def _skipped_slot(change: Change, automation: Automation, at: datetime | None) -> list[Standing]:
    owner = change.ctx.owner
    skipped = runs.c.owner_id == owner, runs.c.automation_id == automation.id, runs.c.code.in_(TURNED_DOWN)
    if at:
        ids = [new.id for new in planned_runs(owner, automation, decisions.slot_at(owner, automation, at))]
        found = change.lock_runs(*skipped, runs.c.id.in_(ids))
    else:
        coming = change.lock_runs(*skipped, runs.c.scheduled_for > clock.now())
        found = [run for run in coming if run.slot == coming[0].slot]
    if not found:
        which = "at that time" if at else "to come"
        raise ConflictError(Note(f"{automation.id} has no skipped slot {which}.", Step.RUNS_IN_STATE("skipped")))
    return list(choices.standings(change.conn, change.ctx, found).values())


def _reopen(change: Change, now: Standing) -> str:
    now.require(Action.REOPEN)
    records.note(change.conn, now.run, "Reopened by a person.")
    if now.run.code in TURNED_DOWN:
        return f"Reopened {now.run.label}. {_take_back_stop(change, now)}"
    return f"{now.run.label} no longer counts as published by hand. {_take_back_marks(change, now)}"


def _take_back_marks(change: Change, now: Standing) -> str:
    """A person has said that it is out, so it is never sent unless a person asks for that."""
    conn, run, marked = change.conn, now.run, [pub for pub in now.pubs if pub.marked]
    others = [pub for pub in now.pubs if not pub.marked]
    tried = any(pub.reached_postfast for pub in others) or any(pub.code == Code.FOUND_OUT for pub in marked)
    failed = tried or run.status == RunStatus.FAILED
    for pub in marked:
        status = PubStatus.FAILED if failed else PubStatus.WITHDRAWN
        why = IN_DOUBT if pub.code == Code.FOUND_OUT else NOT_OUT
        ledger.move(conn, run, pub, status, why, scheduled_at=None, published_at=None)
    change.notes += links.forget(conn, run, apart_from=[pub for pub in others if pub.status == PubStatus.PUBLISHED])
    if failed and run.status not in WAITING:
        return _leave_failed(change, run, NOT_OUT)
    return _carry_on(change, now, "It was marked as published before.")


def _take_back_stop(change: Change, now: Standing) -> str:
    conn, run = change.conn, now.run
    withdrawn = [pub for pub in now.pubs if pub.status == PubStatus.WITHDRAWN]
    if doubted := [pub for pub in withdrawn if pub.code == Code.DROPPED]:
        for pub in doubted:
            ledger.move(conn, run, pub, PubStatus.FAILED, IN_DOUBT)
        return _leave_failed(change, run, IN_DOUBT)
    if stopped := [pub for pub in now.pubs if pub.stopped]:
        ledger.take_back_stops(conn, run, stopped)
        return _leave_failed(change, run, ledger.cut_short(conn, stopped[0]))
    if Bar.OUT in now.bars:  # or the run would count as posted, for want of an account that lacks the post
        for pub in (pub for pub in withdrawn if pub.code == run.code):
            ledger.move(conn, run, pub, PubStatus.PENDING)
    if Bar.OUT not in now.bars and (queue := queue_line.queue_of(conn, run.id)):
        _carry_on(change, choices.standing(conn, change.ctx, records.change(conn, run, scheduled_for=None)), None)
        return f"It is back in its place in {queue}."
    if run.automation_id and not run.content and settings_of(conn, run).is_queue:
        change.queues.add(run.automation_id)
        records.move(conn, run, RunStatus.CANCELLED, Reason(Code.SLOT_MOVED, "The slot is its queue's again."))
        return "The queue can use the slot again."
    if not run.ahead:
        return _carry_on(change, now, TOO_LATE if run.scheduled_for else "It was reopened.")
    if run.automation_id is None:
        now = _with_slot_again(change, now)
    else:
        stored = automations.get(conn, run.owner_id, run.automation_id)
        if not is_planned_now(run, stored.automation):
            return _carry_on(change, now, NO_SLOT)
        if not stored.live and Bar.OUT not in now.bars:
            records.move(conn, run, RunStatus.CANCELLED, PAUSED)
            return "It carries on once its automation is resumed."
    return _carry_on(change, now, run_fault(conn, now.run, settings_of(conn, now.run)))


def _leave_failed(change: Change, run: Run, why: Reason) -> str:
    conclude(change.conn, change.ctx, records.move(change.conn, run, RunStatus.FAILED, why))
    return "It counts as failed, and is sent only if you retry it."


def _with_slot_again(change: Change, now: Standing) -> Standing:
    """A one-off post that gave an automation its slot back takes the first free one, which is usually the same."""
    conn, run = change.conn, now.run
    if not (run.target and automations.find(conn, run.owner_id, run.target)):
        return now
    slot, at = one_offs.take(change, run.target, run.id)
    conn.execute(update(posts).where(posts.c.id == run.id).values(slot_of=run.target, slot=slot))
    return choices.standing(conn, change.ctx, records.change(conn, run, scheduled_for=at))


def _carry_on(change: Change, now: Standing, held: str | None) -> str:
    """Put the run back as it was. If it is `held`, that is why it has to wait for a person whatever its mode."""
    conn, run, settings = change.conn, now.run, settings_of(change.conn, now.run)
    content = _reclaimed(change, now, settings)
    planned = plans.needs_approval(conn, run, settings)
    automatic = settings.posting_mode == "auto" and run.slot is not None and not planned
    approved_at = run.approved_at if content == now.content and not held else None
    if held and (automatic or run.approved_at):
        content = content.but(review_reasons=list(dict.fromkeys([*content.review_reasons, held])))
    goes = Bar.THREAD not in now.bars and bool(approved_at or (automatic and not content.review_reasons))
    values: dict[str, Any] = {"approved_at": approved_at, "kind": settings.kind}
    if content != RunContent():
        values["content"] = content.model_dump(mode="json")
    early = run.slot is not None and not (content.parts or held or planned)
    if not early:
        values["asked_at"] = clock.now()
    if content.finished and not goes:
        _leave_waiting(change, now, settings, content, values)
        return "It waits for you."
    run = work.start(conn, change.ctx, run, "Reopened.", settings.lead_minutes if early else None, **values)
    if goes and run.scheduled_for:
        return f"It goes out at {clock.show(run.scheduled_for)}."
    return "It waits for you once it is made."


def _reclaimed(change: Change, now: Standing, settings: Automation) -> RunContent:
    """What still holds of its content, with its script or hook taken again. A draft takes its own when approved."""
    run, content = now.run, revised(now.content, settings)
    if run.slot is None or uses.reclaim(change.conn, run.owner_id, run.id, settings, content, run.slot):
        return content
    change.notes.append("Another post has used its script or hook since, so it is made afresh.")
    return afresh(content)


def _leave_waiting(
    change: Change, now: Standing, settings: Automation, content: RunContent, values: dict[str, Any]
) -> None:
    conn, run = change.conn, now.run
    status = RunStatus.AWAITING_MANUAL_POST if settings.posting_mode == "manual" else RunStatus.READY_FOR_REVIEW
    if run.slot is None or Bar.THREAD in now.bars:
        status = RunStatus.DRAFT
    if run.status in WAITING:
        status = run.status
    why = Reason(Code.NEEDS_REVIEW, " ".join(content.review_reasons)) if content.review_reasons else None
    run = conclude(conn, change.ctx, records.move(conn, run, status, why, **values))
    if run.status == status and (run.slot or (run.automation_id is None and Bar.OWN_WORDS not in now.bars)):
        reminders.waiting(conn, change.ctx, run)  # the buttons of its first message are gone
