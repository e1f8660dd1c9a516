"""Restarting the runs that a mended cause stopped, and telling of those that it cost.

A check can pass while real requests still fail, so a cause is closed only once its restarted runs have got through.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from slotcast.context import Context, Role
from slotcast.lifecycle.change import Change, begin_change, is_planned_now
from slotcast.lifecycle.mend_signs import Sign, needs_trial, sign_of
from slotcast.publish import ledger, stoppages
from slotcast.runs import causes, notices, records, work
from slotcast.runs.causes import SOON, Cause
from slotcast.runs.records import Run
from slotcast.store.posts import settings_of
from slotcast.store.states import JobStatus, PubStatus, RunStatus
from slotcast.store.tables import alerts, automations, jobs, publications, runs
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import SlotcastError
from slotcast.support.reasons import MENDED_OUTSIDE, Code

RESTARTED = "Restarted by itself, since what stopped it is mended."
TRIED = "Restarted by itself, to see whether what stopped it is mended."
LOSSES_EVERY = timedelta(days=1)
LOSSES_NAMED = 20
FORGOTTEN_AFTER = timedelta(days=15)  # a cause that nothing has met for two weekly slots no longer matters


class Stopped(NamedTuple):
    run: Run
    in_time: bool
    wanted: bool = False  # no person has paused or moved it since
    edited_at: datetime | None = None  # of its automation

    @property
    def due(self) -> datetime:
        return self.run.scheduled_for or self.run.created_at


def restart_mended(ctx: Context, *codes: Code, target: str | None = None) -> list[str]:
    """Restart the runs that these causes stopped, if an action has just mended them. Call it after the commit."""
    if not ctx.actor.may(Role.REVIEWER):
        return []
    row = alerts.causes.c
    found = ctx.db.call(causes.standing, row.owner_id == ctx.owner, row.code.in_(codes))
    count = sum(_look(ctx, cause, _stopped_by(ctx, cause)) for cause in found if target in (None, cause.target))
    return [f"Restarted {counted(count, 'post')} that had been stopped."] if count else []


def check_in_turn(ctx: Context, cause: Cause) -> None:
    """For the upkeep, which notices a mend that happens outside."""
    stopped = _stopped_by(ctx, cause)
    with ctx.db.connect() as conn:
        if not stopped and cause.seen_at < clock.now() - FORGOTTEN_AFTER:
            causes.close(conn, cause)
        mine = causes.take_turn(conn, cause, clock.now() + _wait_before_next_look(cause, stopped))
    if mine:
        _look(ctx, cause, stopped)


def _wait_before_next_look(cause: Cause, stopped: Sequence[Stopped]) -> timedelta:
    """A provider is asked more often as a stopped post's time nears."""
    if cause.code not in MENDED_OUTSIDE and any(each.wanted for each in stopped):
        return timedelta()
    share, longest = (10, timedelta(hours=1)) if needs_trial(cause) else (30, timedelta(minutes=5))
    pauses = (abs(each.due - clock.now()) / share for each in stopped if each.wanted)
    return max(min([longest, *pauses]), SOON)


def _look(ctx: Context, cause: Cause, stopped: Sequence[Stopped]) -> int:
    waiting = [each for each in stopped if each.wanted]
    sign = Sign.MENDED if cause.trial else sign_of(ctx, cause, waiting[0].due if waiting else None)
    # An edit can mend it for one automation alone, as by naming another collection.
    chosen = [each for each in waiting if sign is Sign.MENDED or (each.edited_at or cause.seen_at) > cause.seen_at]
    if sign is Sign.UNKNOWN:
        chosen = chosen or waiting[:1]
    told_lately = cause.losses_told_at and clock.now() - cause.losses_told_at < LOSSES_EVERY
    lost = [] if told_lately and sign is not Sign.MENDED else [each for each in stopped if not each.in_time]
    if not (chosen or lost or sign is Sign.MENDED):
        return 0
    with begin_change(ctx) as change:
        conn, why = change.conn, RESTARTED if sign is Sign.MENDED else TRIED
        started = [each.run.id for each in chosen if _restart(change, cause, each.run.id, why)]
        if sign is Sign.MENDED:
            _follow_up_again(change, cause)
        _give_up(change, cause, lost, sign)
        trial = [*(cause.trial or ()), *started]
        if sign is not Sign.STANDS and causes.any_working(conn, trial):
            causes.change(conn, cause, trial=trial)
        elif sign is Sign.MENDED:
            causes.close(conn, cause)
    return len(started)


def _stopped_by(ctx: Context, cause: Cause) -> list[Stopped]:
    """Nearest first."""
    pub = publications.c
    partly = (
        select(pub.id).where(pub.run_id == runs.c.id, pub.status == PubStatus.FAILED, pub.code == cause.code).exists()
    )
    failed = runs.c.owner_id == ctx.owner, runs.c.status == RunStatus.FAILED, (runs.c.code == cause.code) | partly
    with ctx.db.connect() as conn:
        found = [_assess(conn, cause, Run(*row)) for row in conn.execute(select(runs).where(*failed)).all()]
    return sorted(filter(None, found), key=lambda each: each.due)


def _assess(conn: Connection, cause: Cause, run: Run) -> Stopped | None:
    reasons = [run.why, *(why for _, why in stoppages.refused(conn, run))]
    if run.status != RunStatus.FAILED or not any(why and cause.explains(why) for why in reasons):
        return None
    try:
        settings = settings_of(conn, run)
    except SlotcastError:  # its automation is deleted
        return Stopped(run, in_time=False)
    if clock.now() > work.deadline(run, settings.max_late_minutes):
        return Stopped(run, in_time=False)
    own = automations.c.owner_id == run.owner_id, automations.c.id == run.automation_id
    times = conn.execute(select(automations.c.armed_at, automations.c.updated_at).where(*own)).first()
    armed_at, edited_at = times or (None, None)
    if not (run.automation_id and run.slot and run.scheduled_for):
        return Stopped(run, True, True, edited_at)
    armed = armed_at is not None and armed_at <= max(run.scheduled_for, run.asked_at or run.slot)
    return Stopped(run, True, armed and is_planned_now(run, settings), edited_at)


def _restart(change: Change, cause: Cause, run_id: str, why: str) -> bool:
    conn = change.conn
    stopped = _assess(conn, cause, run := records.lock(conn, run_id))
    if change.all_paused or not (stopped and stopped.wanted):
        return False
    stoppages.reopen(conn, run)
    records.change(conn, work.start(conn, change.ctx, run, why), code=Code.RESTARTED)
    return True


def _follow_up_again(change: Change, cause: Cause) -> None:
    dead = jobs.c.owner_id == cause.owner_id, jobs.c.type == work.FOLLOW_UP, jobs.c.status == JobStatus.DEAD
    same = jobs.c.finished_at.is_not(None), jobs.c.last_error.is_not(None), jobs.c.code == cause.code
    for job in change.conn.execute(select(jobs.c.subject, jobs.c.target).where(*dead, *same)).all():
        if (job.target or "") == cause.target:
            work.follow_up_now(change.conn, change.ctx, records.lock(change.conn, job.subject))


def _give_up(change: Change, cause: Cause, lost: Sequence[Stopped], sign: Sign) -> None:
    """End the runs that the cause made too late, with one alert. Their new code keeps them out of later alerts."""
    conn, ended = change.conn, []
    for run in (records.lock(conn, each.run.id) for each in lost):
        if not (stopped := _assess(conn, cause, run)) or stopped.in_time:
            continue
        for pub, why in stoppages.refused(conn, run):
            if cause.explains(why):
                ledger.move(conn, run, pub, PubStatus.FAILED, why._replace(code=Code.NOT_MENDED))
        if run.code == cause.code:
            records.change(conn, run, code=Code.NOT_MENDED)
        records.note(conn, run, "What stopped it was not mended in time.")
        ended.append(run)
    if not ended:
        return
    where = f" to {cause.target}" if cause.code == Code.ACCOUNT_DOWN else ""
    lines = [f"Not posted{where}, since the cause was not mended in time: {counted(len(ended), 'post')}."]
    lines += [f"{run.label} ({run.id})" for run in ended[:LOSSES_NAMED]]
    lines += ["It is mended now."] if sign is Sign.MENDED else [cause.text, causes.CARRIES_ON]
    rest = len(ended) > LOSSES_NAMED and Step.RUNS_IN_STATE("failed")
    text = Note(*lines, rest, Step.POST_LATE(), sep="\n")
    incident = f"lost:{cause.code}:{cause.target}:{ended[0].id}:{ended[0].asked_at}"
    notices.alert(conn, change.ctx, incident, text, ended[0].id if len(ended) == 1 else None)
    causes.change(conn, cause, losses_told_at=clock.now())
