"""Slots that passed while the scheduler was away. PostFast is asked about them before they are reported as missed."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import bindparam, select, text

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.lifecycle import twins
from slotcast.runs import notices, webhook_events, work
from slotcast.runs.records import Run
from slotcast.runs.webhook_events import Event
from slotcast.store.states import RunStatus
from slotcast.store.tables import OPEN_JOB, jobs, runs
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import SlotcastError
from slotcast.support.reasons import Code

_REPORTS = select(jobs.c.subject).filter_by(owner_id=bindparam("owner"), priority=queue.URGENT, type=work.REPORT_MISSED)
_WAITING = _REPORTS.where(text(OPEN_JOB))


def report(ctx: Context, first_run_id: str) -> None:
    """One alert for the runs that one pass recorded."""
    trouble = _look(ctx, first_run_id)
    if not (missed := _recorded_with(ctx, first_run_id)):
        return
    unchecked = f"\nPostFast could not be asked whether another install posted them. {trouble}" if trouble else ""
    with ctx.db.transaction() as conn:
        if notices.alert(conn, ctx, f"missed:{first_run_id}", Note(_summary(missed), unchecked, sep="")):
            webhook_events.runs_changed(conn, ctx.owner, Event.FAILED, [run.id for run in missed], missed[0].why)


def look_first(ctx: Context) -> None:
    """For a run that is about to choose a script: those that went out unrecorded have to be marked as used first."""
    for first_run_id in ctx.db.values(_WAITING, owner=ctx.owner):
        _look(ctx, first_run_id)


def _look(ctx: Context, first_run_id: str) -> SlotcastError | None:
    for run in _recorded_with(ctx, first_run_id):
        if trouble := twins.look_before_giving_up(ctx, run):
            return None if trouble.code == Code.NO_KEY else trouble
    return None


def _recorded_with(ctx: Context, run_id: str) -> list[Run]:
    """In order of time, as their scripts would have been taken."""
    first = runs.alias()
    same_pass = runs.c.created_at == select(first.c.created_at).where(first.c.id == run_id).scalar_subquery()
    missed = select(runs).filter_by(owner_id=ctx.owner, status=RunStatus.MISSED, code=Code.MISSED).where(same_pass)
    return [Run(*row) for row in ctx.db.rows(missed.order_by(runs.c.scheduled_for, runs.c.id))]


def _summary(missed: Sequence[Run]) -> str:
    counts = Counter(run.automation_id for run in missed)
    names = ", ".join(f"{name} ({count})" for name, count in counts.most_common(10))
    first, last = (clock.show(run.scheduled_for or run.created_at) for run in (missed[0], missed[-1]))
    span = f"at {first}" if first == last else f"from {first} to {last}"
    return Note(
        f"Missed {counted(len(missed), 'slot')} {span}, while the scheduler was not running: "
        f"{names}{' and others' * (len(counts) > 10)}. Nothing was posted late.",
        Step.RUNS_IN_STATE("missed"),
        Step.POST_LATE(),
    )
