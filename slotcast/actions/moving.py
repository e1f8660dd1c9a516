"""Giving one post another time. A slot's run keeps its id and its slot, so that the slot gives no second post."""

from dataclasses import replace
from datetime import datetime, timedelta

from slotcast.actions import decisions
from slotcast.actions.one_offs import posts
from slotcast.checks.daily_limits import run_fault
from slotcast.checks.posts import past
from slotcast.choices import Action, Standing
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import queue_line, saving
from slotcast.lifecycle.change import Change, planned_runs
from slotcast.lifecycle.same_day import has_slot
from slotcast.lifecycle.withdrawals import changing
from slotcast.runs import planning, records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.moments import read_moment
from slotcast.schemas.views import Notes
from slotcast.schemas.zones import load_zone
from slotcast.slots import timetable_of
from slotcast.store import automations
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, RunStatus
from slotcast.store.tables.sources import is_planned
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem
from slotcast.support.reasons import Code, Reason
from slotcast.views import listings, zones

FURTHEST = timedelta(days=366)
MOVED = Reason(Code.EDITED, "The post was moved.")


@needs(Role.WRITER)
def move(ctx: Context, ref: str, to: datetime) -> Notes:
    """Move a run: a one-off post, or that of a slot."""
    _require_ahead(to)
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
    if run.automation_id is None:
        with ctx.db.connect() as conn:
            queue = queue_line.queue_of(conn, run.id)
        notes = posts.edit(ctx, run.id, {}, posts.When(at=clock.iso(to))).notes
        left = f"Moved the post out of its queue, to {clock.show(to)}."  # its old time would not put it back
        return Notes.of(left if queue else _moved(run, "the post", to), *notes[1:])
    with changing(ctx) as change:
        saving.lock(change, [run.automation_id])
        said = _move(change, decisions.lock_run(change, run.id), to)
    return Notes.of(said, *change.notes)


@needs(Role.REVIEWER)
def move_slot(ctx: Context, automation_id: str, at: datetime | None, to: datetime, account: str = "") -> Notes:
    """Move the slot at this time, by default the next. With `account`, only that account's own run moves."""
    _require_ahead(to)
    with changing(ctx) as change:
        (stored,) = saving.lock_all(change, [automation_id], account=account)
        if stored.automation.is_queue:
            raise ConflictError(Note(f"{stored.id} is a queue. Move one of its posts instead.", Step.QUEUE(stored.id)))
        if not stored.live:
            fix = Step.RESUME_ALL() if change.all_paused else Step.RESUME_AUTOMATION(stored.id)
            raise ConflictError(Note(f"{stored.id} is paused, so it has no slots to move.", fix))
        slot = decisions.slot_at(
            ctx.owner, stored.automation.for_account(account) if account else stored.automation, at
        )
        planned = planned_runs(ctx.owner, stored.automation, slot)
        if not (wanted := [new for new in planned if account.lower() in {"", new.account.lower()}]):
            raise NotFoundError(f"{stored.id} has no run of its own for {account}.")
        added = planning.add_runs(change.conn, wanted, RunStatus.ACCEPTED)
        if any(new.id in added and new.scheduled_for <= clock.now() for new in wanted):
            raise ConflictError(f"That slot of {stored.id} has passed, so it cannot be moved.")
        said = [_move(change, decisions.lock_run(change, new.id), to) for new in wanted]
    return Notes.of(*said, *change.notes)


@needs(Role.WRITER)
def move_written(ctx: Context, ref: str, to: str, at: datetime | None, account: str) -> Notes:
    """For a run's id or an automation's, and a time as a person types it."""
    with ctx.db.connect() as conn:
        if stored := automations.find(conn, ctx.owner, ref):
            zone = stored.automation.for_account(account).schedule.timezone
        elif at or account:
            raise InputError([Problem("at" if at else "account", "goes with an automation's id; leave it out")])
        else:
            run = listings.find_run(conn, ctx.owner, ref)
            zone = zones.of(conn, ctx.owner, [key := run.automation_id or run.id]).get(key, run.account) or "UTC"
    try:
        instant = read_moment(to, load_zone(zone))
    except ValueError as error:
        raise InputError([Problem("to", str(error))]) from None
    return move_slot(ctx, ref, at, instant, account) if stored else move(ctx, ref, instant)


def _require_ahead(to: datetime) -> None:
    if to <= clock.now():
        raise InputError([replace(past(to), field="to")])


def _move(change: Change, now: Standing, to: datetime) -> str:
    now.require(Action.MOVE_SLOT)
    conn, before, automation = change.conn, now.run, settings_of(change.conn, now.run)
    name = (automation.name or automation.id) + (f" for {before.account}" if before.account else "")
    if to == before.scheduled_for:
        return f"Nothing changed: {name} is at {clock.show(to)} already."
    if to > clock.now() + FURTHEST:
        raise InputError([Problem("to", "is over a year ahead; give an earlier time")])
    placed_at = None if _is_usual(before, automation, to) else clock.now()
    run = records.change(conn, before, scheduled_for=to, placed_at=placed_at, asked_at=clock.now())
    if fault := run_fault(conn, run, automation):
        raise InputError([Problem("to", fault)])
    records.note(conn, run, f"Moved by a person to {clock.show(to)}.")
    if run.status in WAITING:
        return Note(_moved(before, name, to), "It still waits for you.")
    change.withdraw(run, now.pubs, MOVED)
    begun = now.content.parts or is_planned(conn, run.id)
    lead = work.POST_LEAD if begun else timedelta(minutes=automation.lead_minutes)
    work.start(conn, change.ctx, run, MOVED.text, lead // timedelta(minutes=1) if to - lead > clock.now() else None)
    return _moved(before, name, to)


def _is_usual(run: Run, automation: Automation, at: datetime) -> bool:
    """Whether this is the time that its automation gives it."""
    if not (run.slot and has_slot(timetable_of(automation), run.slot)):
        return False
    return any((new.id, new.scheduled_for) == (run.id, at) for new in planned_runs(run.owner_id, automation, run.slot))


def _moved(before: Run, name: str, to: datetime) -> str:
    back = before.ahead and before.scheduled_for and Step.MOVE_BACK(before.id, clock.iso(before.scheduled_for))
    return Note(f"Moved {name} to {clock.show(to)}.", back)
