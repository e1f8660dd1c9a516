"""Making an automation's next week now, for approval in one sitting."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import Connection, select, update

from slotcast.content import pool, uses
from slotcast.content.generate import require_own_posts
from slotcast.content.model import RunContent, content_of
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import revision, saving
from slotcast.lifecycle.caps import Caps
from slotcast.lifecycle.change import Change, planned_runs
from slotcast.lifecycle.feeds import having
from slotcast.lifecycle.withdrawals import changing
from slotcast.notify import planned_weeks, reminders
from slotcast.runs import notices, planning, records, work
from slotcast.runs.planning import NewRun
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import instants, timetable_of
from slotcast.store import automations as store
from slotcast.store.database import lock_subject, put
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import automations, jobs, millis, runs
from slotcast.store.tables.sources import is_planned, planned
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import ConflictError, SlotcastError

WEEK = timedelta(days=7)
NOTICE = timedelta(days=2)  # how long before it starts a week of themes is planned
MOST_RUNS = 1_000
SOON = timedelta(minutes=10)  # the reminder waits for a run whose job starts within this
PATIENCE = timedelta(minutes=30)  # but no longer than this
SHOWN = 15
PLANNED = "Planned ahead."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    runs: list[str]  # the ids of the week's runs, the earliest first
    added: int  # how many of them were planned just now
    notes: list[str]


@needs(Role.REVIEWER)
def plan_week(ctx: Context, automation_id: str, start: datetime | None = None) -> Plan:
    """Queue a run for every slot in the week from `start`. A run that has its words already is left alone."""
    with changing(ctx) as change:
        (stored,) = saving.lock_all(change, [automation_id])
        require_own_posts(stored.automation)
        if not stored.live:
            fix = Step.RESUME_ALL() if change.all_paused else Step.RESUME_AUTOMATION(stored.id)
            raise ConflictError(Note(f"{stored.id} is paused, so it has no slots to plan.", fix))
        week = _coming(change.conn, ctx.owner, stored.automation, start or clock.now())
        ids, added = _start_all(change, stored.automation, week)
    if added:
        summary = (
            f"Planned {counted(added, 'post')} of {stored.id}. The worker writes them now, and each waits for you."
        )
    else:
        summary = f"Nothing new to plan: {stored.id} has {counted(len(ids), 'post')} in the next seven days."
    capped = [f"One plan holds {MOST_RUNS:,} posts at most."] if len(week) == MOST_RUNS else []
    return Plan(ids, added, [summary, *change.notes, *capped])


def needs_approval(conn: Connection, run: Run, automation: Automation) -> bool:
    """Whether the run belongs to a plan. Every run of an automation with themes does, whoever created it."""
    return run.slot is not None and (bool(automation.content.themes) or is_planned(conn, run.id))


def defer_reminder(conn: Connection, run: Run) -> None:
    """The run is ready. `remind` says so once the rest of its batch is."""
    _record(conn, run, untold_since=clock.now())


def remind(ctx: Context, automation_id: str) -> None:
    """One reminder for all the planned runs that have become ready. Call it after the run's own commit."""
    mine = (planned.c.owner_id == ctx.owner) & (planned.c.automation_id == automation_id)
    of_plan = select(runs).join(planned, planned.c.run_id == runs.c.id).where(mine).order_by(runs.c.scheduled_for)
    with ctx.db.transaction() as conn:
        lock_subject(conn, "plan-reminder", ctx.owner, automation_id)
        # Asked first, so that a run that becomes ready between the two questions is in one answer or both.
        unready = conn.execute(of_plan.where(runs.c.status.in_(WORKING), runs.c.approved_at.is_(None))).all()
        untold = conn.execute(select(planned).where(mine, planned.c.untold_since.is_not(None))).all()
        if not untold:
            return
        ids, since = [row.run_id for row in untold], min(row.untold_since for row in untold)
        ready = [Run(*row) for row in conn.execute(of_plan.where(runs.c.id.in_(ids), runs.c.status.in_(WAITING)))]
        if clock.now() < since + PATIENCE and _under_way(conn, [Run(*row) for row in unready]):
            return
        lock_subject(conn, "angles", ctx.owner, automation_id)  # the other writer of many of these rows
        conn.execute(update(planned).where(planned.c.run_id.in_(ids)).values(untold_since=None))
        if len(ready) == 1:
            reminders.waiting(conn, ctx, ready[0])
        elif ready:
            incident = f"plan:{ready[0].id}:{clock.iso(since)}"
            notices.remind(conn, ctx, incident, _batch_text(ready), None)
            planned_weeks.add_job(conn, ctx, notices.notice_id(ctx.owner, incident), ready)


def plan_coming_weeks(ctx: Context) -> None:
    """Plan the next week of each automation with themes, and send any reminder that a failed run has held back."""
    untold = select(planned.c.owner_id, planned.c.automation_id).where(planned.c.untold_since.is_not(None))
    with ctx.db.connect() as conn:
        themed = conn.execute(having("themes").where(automations.c.armed_at.is_not(None))).all()
        deferred = conn.execute(untold.distinct()).all()
    for owner, automation_id in deferred:
        remind(ctx.for_owner(owner), automation_id)
    for row in themed:
        own = ctx.for_owner(row.owner_id)
        try:
            automation = store.Stored.of(row).automation
            if automation.content.themes and (start := _next_week(own, automation)):
                plan_week(own, row.id, start)
        except SlotcastError as error:  # such as a pause at this moment, which must not hold up the others
            log.warning("The week of %s is not planned yet: %s", row.id, error)


def _next_week(ctx: Context, automation: Automation) -> datetime | None:
    """The first slot that has no run, if it is near or nothing comes before it."""
    week = ctx.db.call(_coming, ctx.owner, automation, clock.now())
    made = set(ctx.db.values(select(runs.c.id).where(runs.c.id.in_([new.id for new in week]))))
    first = next((new for new in week if new.id not in made), None)
    return first.slot if first and (not made or first.slot <= clock.now() + NOTICE) else None


def _coming(conn: Connection, owner: str, automation: Automation, start: datetime) -> list[NewRun]:
    timetable, now = timetable_of(automation), clock.now()
    slots = instants(timetable, now - timetable.jitter, start + WEEK)
    coming = (new for slot in slots for new in planned_runs(owner, automation, slot) if new.scheduled_for > now)
    caps = Caps.load(conn, owner, automation.accounts)
    kept = (new for new in coming if not caps.leaves_out((automation.id, millis(new.slot), new.account)))
    return list(islice(kept, MOST_RUNS))


def _start_all(change: Change, automation: Automation, week: Sequence[NewRun]) -> tuple[list[str], int]:
    conn, ids, added = change.conn, [], 0
    existing = {run.id: run for run in revision.lock_runs(change, automation.id, runs.c.id.in_([n.id for n in week]))}
    for new in week:
        run = existing.get(new.id)
        if run is None or (run.status == RunStatus.ACCEPTED and not run.approved_at and not content_of(run).parts):
            if not _reserve(change, automation.for_account(new.account), new):
                break
            planning.add_runs(conn, [new], RunStatus.ACCEPTED)
            added += not is_planned(conn, new.id)
            _record(conn, work.start(conn, change.ctx, records.lock(conn, new.id), PLANNED), untold_since=None)
        ids.append(new.id)
    return ids, added


def _reserve(change: Change, automation: Automation, new: NewRun) -> bool:
    """Hand out scripts and hooks in the order of the slots. Workers that run side by side would mix it up."""
    automation = automation.for_account(new.account)
    if automation.content.scripts or automation.content.hooks:
        holder = change.conn, new.owner_id, new.id, automation
        try:
            source = uses.choose(*holder, [], new.slot, draft=False, account=new.account)
        except uses.RunOut as error:
            if pool.is_favoured(automation):  # its worker will ask the model for one
                return True
            change.notes.append(Note(f"The slots from {clock.show(new.scheduled_for)} on are not planned:", error))
            return False
        uses.reserve(*holder, RunContent(source=source), new.slot, draft=False, account=new.account)
    return True


def _record(conn: Connection, run: Run, untold_since: datetime | None) -> None:
    row = {"run_id": run.id, "owner_id": run.owner_id, "automation_id": run.automation_id, "slot": run.slot}
    put(conn, planned, row, {"untold_since": untold_since})


def _under_way(conn: Connection, unready: Sequence[Run]) -> bool:
    theirs = jobs.c.id.in_([work.job_of(run).id for run in unready])
    return conn.scalar(select(jobs.c.id).where(theirs, jobs.c.available_at < clock.now() + SOON).limit(1)) is not None


def _batch_text(ready: Sequence[Run]) -> str:
    def line(run: Run) -> str:
        opening = " ".join((content_of(run).parts or [""])[0].split())[:80]
        return f"• {clock.show(run.scheduled_for or run.created_at)}, {run.id[:8]}: “{opening}”"

    more = [f"… and {len(ready) - SHOWN} more."] if len(ready) > SHOWN else []
    head = f"{counted(len(ready), 'post')} of {ready[0].automation_id} are planned. None goes out until you approve it."
    return Note(head, *map(line, ready[:SHOWN]), *more, Step.WAITING(), sep="\n")
