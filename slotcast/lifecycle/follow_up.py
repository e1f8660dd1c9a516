"""Following a run up: ask PostFast what happened, draw the conclusions, and set the next time to ask."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from slotcast.content import uses
from slotcast.content.model import content_of
from slotcast.context import Context
from slotcast.lifecycle.change import begin_change
from slotcast.lifecycle.same_day import DAY_USED, REACH, SLOT_USED, has_slot
from slotcast.notify import reminders
from slotcast.publish import ledger, publishers, timing
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import timetable_of
from slotcast.store import automations
from slotcast.store.states import PubStatus, RunStatus, SendState
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.errors import WaitError

# Of one slot, a run that accounts share replaces those of single accounts, and the other way round.
_REGROUPED = (runs.c.slot == bindparam("slot")) & ((runs.c.account != "") == bindparam("shared"))
_REPLACED = select(runs.c.id).where(
    runs.c.owner_id == bindparam("owner"),
    runs.c.automation_id == bindparam("automation"),
    runs.c.slot >= bindparam("earliest"),
    runs.c.status == RunStatus.CANCELLED,
    runs.c.check_at.is_not(None),
    _REGROUPED | (runs.c.moved_to == bindparam("slot")),
)


def settle(ctx: Context, run_id: str) -> Run:
    """The part of a follow-up that concerns posts."""
    publishers.settle(ctx, run_id)
    with records.locked(ctx, run_id) as (conn, run):
        stopped = run.status in {RunStatus.CANCELLED, RunStatus.SKIPPED}
        slipped_out = stopped and any(pub.reached_postfast for pub in ledger.publications_of(conn, run_id))
        if not slipped_out:
            conclude(conn, ctx, run)
        if run.status == RunStatus.READY_FOR_REVIEW and (at := _reminder_time(run)) and at <= clock.now():
            reminders.still_open(conn, ctx, run)
    if slipped_out:
        _count_as_posted(ctx, run_id)
    return run


def settle_replaced(ctx: Context, run: Run) -> None:
    """Settle the runs that this one replaced in an edit. It must send nothing while their posts could go out."""
    if run.slot is None:
        return
    whose = {"owner": run.owner_id, "automation": run.automation_id, "shared": not run.account}
    for run_id in ctx.db.values(_REPLACED, **whose, slot=run.slot, earliest=run.slot - REACH):
        settle(ctx, run_id)
        with ctx.db.connect() as conn:
            if any(send.stray or send.unknown for send in ledger.sends_of(conn, run_id)):
                raise WaitError("The post that this one replaces has to be withdrawn first.")


def conclude(conn: Connection, ctx: Context, run: Run) -> Run:
    """Mark a stalled run posted if its posts turned up after all, and set when to check on it next."""
    pubs = [pub for pub in ledger.publications_of(conn, run.id) if pub.status != PubStatus.WITHDRAWN]
    if (
        run.status in {RunStatus.FAILED, RunStatus.READY_FOR_REVIEW}
        and pubs
        and all(pub.reached_postfast for pub in pubs)
    ):
        work.stop(conn, run)
        run = records.move(conn, run, RunStatus.POSTED)
    sends = [send for send in ledger.sends_of(conn, run.id) if send.state != SendState.ASKED]  # those wait for a person
    times = [timing.next_look(send, ctx.functions.worker) for send in sends]
    if run.status == RunStatus.READY_FOR_REVIEW and (at := _reminder_time(run)) and at > clock.now():
        times.append(at)
    return records.change(conn, run, check_at=min(times, default=None))


def _regrouped(run: Run, automation: Automation, slot: datetime) -> bool:
    """Whether a switch of `per_account` has given the run's slot to other runs."""
    return bool(run.account) != automation.per_account and has_slot(timetable_of(automation), slot)


def _reminder_time(run: Run) -> datetime | None:
    """Ten minutes before the slot, or more for a review that opened hours ahead."""
    if run.scheduled_for is None:
        return None
    return run.scheduled_for - max(timedelta(minutes=10), (run.scheduled_for - run.created_at) / 8)


def _count_as_posted(ctx: Context, run_id: str) -> None:
    """A withdrawal came too late, so the post has used up its script and its day after all."""
    with begin_change(ctx) as change:
        conn = change.conn
        run = records.move(conn, records.lock(conn, run_id), RunStatus.POSTED, ledger.TOO_LATE)
        if stored := automations.find(conn, ctx.owner, run.automation_id):
            if run.moved_to:
                change.skip_slot(stored.automation, run.moved_to, DAY_USED)
            elif run.slot and _regrouped(run, stored.automation, run.slot):
                change.skip_slot(stored.automation, run.slot, SLOT_USED)
            own = stored.automation.for_account(run.account)
            uses.reclaim(conn, ctx.owner, run.id, own, content_of(run), run.slot or clock.now())
        conclude(conn, ctx, run)
