"""Bringing the database back to the present after the clock went back.

Nothing can tell whether the clock was wrong before or is wrong now, so every step must be safe either way. None
forgets a request that left, and so none lets a slot post twice.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, delete, exists, func, select, text, update

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.notify import digest
from slotcast.publish import direct, ledger
from slotcast.runs import notices, records, work
from slotcast.runs.planning import earliest_start
from slotcast.runs.records import Run
from slotcast.runs.webhook_events import LAST_IN_LINE
from slotcast.slots import Timetable, next_instant
from slotcast.store import last_runs, owners, tables
from slotcast.store.automations import lock_owner
from slotcast.store.last_runs import went_back
from slotcast.store.states import WORKING, PubStatus, RunStatus, SendState
from slotcast.store.tables import OPEN_JOB, accounts, automations, events, jobs, publications, rate_limits, runs, sends
from slotcast.store.tables.alerts import causes, deliveries, telegram_bots, webhooks
from slotcast.store.tables.figures import result_pulls
from slotcast.store.tables.sources import articles, feeds, planned
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.reasons import Code

REOPENED = "The clock was wrong when it was stopped."
SHOWN = 5
# When something last happened. Left in the future, each would hold up whatever comes next.
LAST_TIMES: list[Column[Any]] = [
    accounts.c.seen_at,
    articles.c.published_at,
    causes.c.look_at,
    causes.c.losses_told_at,
    causes.c.seen_at,
    deliveries.c.sent_at,
    feeds.c.failing_since,
    feeds.c.first_read_at,
    feeds.c.read_at,
    planned.c.planning_since,
    planned.c.untold_since,
    tables.notices.c.created_at,
    tables.notices.c.sent_at,
    telegram_bots.c.offset_at,
    telegram_bots.c.taken_until,
    webhooks.c.failing_since,
]


def repair(ctx: Context) -> None:
    with ctx.db.transaction() as conn:
        for owner in owners.everyone(conn):
            lock_owner(conn, owner)
        latest, now = last_runs.latest(conn), clock.now()
        if not (latest and went_back(latest)):  # another process was first
            return
        oldest = now - ctx.functions.scheduler.lookback
        _rewind_cursors(conn, now, oldest)
        forgotten, lost = _reopen_missed(conn, now, oldest)
        restarted = [*_restart_runs(conn, ctx, now), *_follow_posts_again(conn, now)]
        _drop_false_notices(conn, now, forgotten, restarted)
        _bring_jobs_forward(conn, ctx, now)
        _reset_times(conn, now)
        reopened = Counter(run.owner_id for run in [*forgotten, *restarted])
        for owner in sorted({*owners.with_posts_to_come(conn), *reopened, *lost}):
            report = _report(latest, now, reopened[owner], lost[owner], _sent_for_later(conn, owner, now))
            # Two machines that disagree cause a repair on every pass, but one alert a day.
            incident = f"clock:{now.date()}:{round((latest - now) / timedelta(hours=1))}"
            notices.alert(conn, ctx.for_owner(owner), incident, report)


def _locked(conn: Connection, *where: ColumnElement[bool]) -> list[Run]:
    return [Run(*row) for row in conn.execute(select(runs).where(*where).order_by(runs.c.id).with_for_update())]


def _restart_runs(conn: Connection, ctx: Context, now: datetime) -> list[Run]:
    """Restart the runs whose time is still to come, but that were given up as too late or for lack of an article."""
    gave_up = runs.c.code.in_([Code.TOO_LATE, Code.NO_ARTICLE]), runs.c.status.not_in([*WORKING, RunStatus.POSTED])
    armed = automations.c.owner_id == runs.c.owner_id, automations.c.id == runs.c.automation_id
    live = runs.c.automation_id.is_(None) | exists().where(*armed, automations.c.armed_at.is_not(None))
    moved_later = exists().where(events.c.run_id == runs.c.id, events.c.at > now)
    found = _locked(conn, *gave_up, live, runs.c.scheduled_for > now, moved_later)
    for run in found:
        ledger.reopen_refused(conn, run)
        work.start(conn, ctx, run, REOPENED, _lead_of(conn, run))
    return found


def _lead_of(conn: Connection, run: Run) -> int | None:
    its_own = select(automations.c.lead_minutes).filter_by(owner_id=run.owner_id, id=run.automation_id)
    return conn.execute(its_own).scalar_one_or_none()


def _follow_posts_again(conn: Connection, now: datetime) -> list[Run]:
    """Take up the posts that seemed long overdue. The next follow-up asks PostFast how they really stand."""
    pub = publications.c
    its_post = (sends.c.publication_id == pub.id) & (sends.c.post_id == pub.post_id)
    given_up = select(sends.c.id, pub.id, pub.run_id).join_from(publications, sends, its_post)
    given_up = given_up.where(pub.status == PubStatus.FAILED, pub.code == Code.NOT_PUBLISHED, sends.c.looked_at > now)
    found = {}
    for send_id, publication_id, run_id in conn.execute(given_up).all():
        run = found[run_id] = records.lock(conn, run_id)
        wanted = run.status not in {RunStatus.CANCELLED, RunStatus.SKIPPED}
        conn.execute(update(sends).filter_by(id=send_id).values(state=SendState.LIVE, wanted=wanted))
        ledger.move(
            conn, run, ledger.publication(conn, publication_id), PubStatus.SCHEDULED if wanted else PubStatus.WITHDRAWN
        )
        work.check_by(conn, run, now)
    for row in conn.execute(select(publications).filter_by(code=Code.OVERDUE).where(pub.scheduled_at > now)).all():
        run = found[row.run_id] = records.lock(conn, row.run_id)
        ledger.move(conn, run, ledger.Publication(*row), PubStatus.SCHEDULED)
    conn.execute(update(runs).where(runs.c.check_at > now).values(check_at=now))
    conn.execute(update(sends).where(sends.c.state != SendState.CLOSED, sends.c.looked_at > now).values(looked_at=now))
    return list(found.values())


def _drop_false_notices(conn: Connection, now: datetime, forgotten: Sequence[Run], restarted: Sequence[Run]) -> None:
    """An incident alerts once, so a false alert that stayed on record would silence the true one."""
    notice = tables.notices.c
    run_ids = {run.id for run in [*forgotten, *restarted]}
    of_missed = {notices.notice_id(run.owner_id, f"missed:{run.id}") for run in forgotten}

    def is_false(id_: str, kind: str, run_id: str | None) -> bool:
        return kind == "digest" or id_ in of_missed or (kind == "alert" and run_id in run_ids)

    early = conn.execute(select(notice.id, notice.kind, notice.run_id).where(notice.created_at > now))
    for ids in batches([row.id for row in early if is_false(*row)]):
        conn.execute(delete(jobs).where(jobs.c.subject.in_(ids), jobs.c.type.in_(notices.JOB_TYPES.values())))
        conn.execute(delete(deliveries).where(deliveries.c.notice_id.in_(ids)))
        conn.execute(delete(tables.notices).where(notice.id.in_(ids)))


def _bring_jobs_forward(conn: Connection, ctx: Context, now: datetime) -> None:
    """No job waits longer than it would have if the clock had been right."""
    lease_end = now + timedelta(seconds=ctx.functions.worker.lease_seconds)
    conn.execute(update(jobs).where(text(OPEN_JOB), jobs.c.leased_until > lease_end).values(leased_until=lease_end))
    waiting = update(jobs).where(text(OPEN_JOB), jobs.c.available_at > now)
    conn.execute(waiting.where(jobs.c.priority.in_([queue.URGENT, LAST_IN_LINE])).values(available_at=now))
    starts = []
    for run in _locked(conn, runs.c.status.in_(WORKING)):
        asked_early = run.asked_at is not None and run.asked_at > now
        starts.append(work.job_of(run, None if asked_early or not run.scheduled_for else _lead_of(conn, run)))
    for post in direct.waiting(conn, ctx):
        if post.held.leave_at:
            post.change(leave_at=min(post.held.leave_at, max(post.send.scheduled_at, now)))
        starts.append(work.publish_job(post.run, post.send.id, post.send.scheduled_at, max(post.ready_by, now)))
    for job in starts:
        late = jobs.c.id == job.id, jobs.c.available_at > job.available_at
        conn.execute(waiting.where(*late).values(available_at=job.available_at))


def _reset_times(conn: Connection, now: datetime) -> None:
    last_runs.rewind(conn, now)
    conn.execute(delete(rate_limits))  # one that still holds is announced again
    conn.execute(update(feeds).where(feeds.c.checked_at > now).values(checked_at=now - timedelta(days=1)))
    conn.execute(update(result_pulls).where(result_pulls.c.due_at > now).values(due_at=now))
    for column in LAST_TIMES:
        conn.execute(update(column.table).where(column > now).values({column: now}))
    digest.rewind(conn, now)


def _sent_for_later(conn: Connection, owner: str, now: datetime) -> list[Run]:
    """Posts that a person wanted at once, and that got their time from the later clock."""
    at_once = runs.c.asked_at > now, func.coalesce(runs.c.scheduled_for, runs.c.asked_at) <= runs.c.asked_at
    unpublished = exists().where(publications.c.run_id == runs.c.id, publications.c.status == PubStatus.SCHEDULED) | (
        runs.c.status.in_(WORKING) & (runs.c.scheduled_for > now)
    )
    found = select(runs).where(runs.c.owner_id == owner, *at_once, unpublished).order_by(runs.c.asked_at)
    return [Run(*row) for row in conn.execute(found)]


def _report(latest: datetime, now: datetime, reopened: int, lost: int, for_later: Sequence[Run]) -> str:
    lines = [
        f"The clock went back from {clock.show(latest)} to {clock.show(now)}. Slotcast goes on from there, "
        "and posts no slot twice."
    ]
    if reopened:
        lines.append(f"{counted(reopened, 'slot')} that seemed missed or overdue will go ahead after all.")
    if lost:
        lines.append(Note(f"{counted(lost, 'slot')} passed meanwhile.", Step.RUNS_IN_STATE("missed")))
    if for_later:
        ids = ", ".join(run.id for run in for_later[:SHOWN]) + " and others" * (len(for_later) > SHOWN)
        lines.append(
            Note(f"These were to go out at once, but are scheduled by the later clock: {ids}.", Step.SEND_OR_STOP())
        )
    return Note(*lines, "If that is not the time now, set the clock of every machine that runs Slotcast.", sep="\n")


def _rewind_cursors(conn: Connection, now: datetime, oldest: datetime) -> None:
    """Point each automation at its next slot from now. That repeats nothing, since no slot gets a second run."""
    planning = select(automations).where(automations.c.armed_at.is_not(None), automations.c.source != "queue")
    for row in conn.execute(planning.with_for_update()).all():
        try:
            timetable = Timetable.from_text(row.timetable)
            slot = next_instant(timetable, oldest - timetable.jitter)
            values = {"next_slot": slot, "next_due_at": earliest_start(timetable, row.lead_minutes, slot)}
        except (KeyError, ValueError):  # left due at once, for the scheduler to report
            slot, values = None, {"next_due_at": now}
        if slot and row.next_slot and row.next_slot < slot:  # the scheduler has yet to report those before
            continue
        if row.armed_at > now:  # `clock_watch._rearm` needs the time that is replaced here
            values |= {"armed_at": now, "updated_at": max(row.armed_at, row.updated_at)}
        conn.execute(update(automations).filter_by(owner_id=row.owner_id, id=row.id).values(values))


def _reopen_missed(conn: Connection, now: datetime, oldest: datetime) -> tuple[list[Run], Counter[str]]:
    """Delete the `missed` runs of slots that are still to come. Returns them, and each owner's real misses."""
    untouched = runs.c.content.is_(None), ~exists().where(publications.c.run_id == runs.c.id)
    missed = runs.c.status == RunStatus.MISSED, runs.c.code == Code.MISSED, runs.c.created_at > now
    found = _locked(conn, *missed, *untouched)
    its_own = automations.c.owner_id == runs.c.owner_id, automations.c.id == runs.c.automation_id
    fires_late = exists().where(
        *its_own, automations.c.armed_at <= runs.c.scheduled_for, runs.c.scheduled_for >= oldest
    )
    to_come = {run.id: run for run in _locked(conn, *missed, *untouched, (runs.c.scheduled_for > now) | fires_late)}
    for ids in batches(list(to_come)):
        conn.execute(delete(jobs).where(jobs.c.subject.in_(ids)))
        conn.execute(delete(events).where(events.c.run_id.in_(ids)))
        conn.execute(delete(runs).where(runs.c.id.in_(ids)))
    return list(to_come.values()), Counter(run.owner_id for run in found if run.id not in to_come)
