"""From automations' slots to runs and jobs: the work of a scheduler pass, and of an edit that ends a schedule."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.jobs.queue import NewJob
from slotcast.runs import notices, work
from slotcast.runs.records import run_id
from slotcast.slots import Timetable, instants, jittered, next_instant, seed_for
from slotcast.slots.projection import MAX_WINDOW
from slotcast.store import bulk
from slotcast.store.database import reason_columns
from slotcast.store.states import RunStatus
from slotcast.store.tables import MILLISECOND, automations, runs
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

MISSED = Reason(Code.MISSED, "The scheduler was not running at its time.")
RETRY_BROKEN = timedelta(hours=1)


class Due(NamedTuple):
    """The columns of a live automation that planning reads."""

    owner_id: str
    id: str
    kind: str
    timetable: str
    lead_minutes: int
    run_accounts: list[str] | None
    armed_at: datetime
    next_slot: datetime


class NewRun(NamedTuple):
    id: str
    owner_id: str
    automation_id: str
    account: str
    kind: str
    slot: datetime
    scheduled_for: datetime


DUE_COLUMNS = [automations.c[name] for name in Due._fields]


@dataclass
class _Batch:
    runs: list[NewRun] = field(default_factory=list)
    jobs: list[NewJob] = field(default_factory=list)
    missed: list[NewRun] = field(default_factory=list)
    cursors: list[tuple[Any, ...]] = field(default_factory=list)


def earliest_start(timetable: Timetable, lead_minutes: int, slot: datetime | None) -> datetime | None:
    return slot and slot - timedelta(0, timetable.jitter_seconds + lead_minutes * 60)


def runs_at(
    owner: str, automation_id: str, kind: str, run_accounts: list[str] | None, timetable: Timetable, slot: datetime
) -> Iterator[NewRun]:
    """The slot's one run, or one for each account whose own clock has the slot."""
    if timetable.zones:
        for own, accounts in timetable.by_zone(run_accounts or ()).items():
            if instants(own, slot, slot + MILLISECOND):
                yield from runs_at(owner, automation_id, kind, accounts, own, slot)
        return
    slot_iso = clock.iso(slot)
    for account in run_accounts or [""]:
        due = jittered(timetable, seed_for(automation_id, account), slot)
        yield NewRun(run_id(owner, automation_id, slot_iso, account), owner, automation_id, account, kind, slot, due)


def add_runs(conn: Connection, new: Sequence[NewRun], status: RunStatus, reason: Reason | None = None) -> set[str]:
    why = reason_columns(reason) if reason else {}
    return bulk.insert_new(conn, runs, NewRun._fields, new, status=status, created_at=clock.now(), **why)


def plan(conn: Connection, ctx: Context, horizons: Sequence[tuple[Due, datetime]]) -> Counter[str]:
    """Give a run to every slot whose work starts by its automation's horizon. The caller has locked the automations."""
    now = clock.now()
    oldest = now - ctx.functions.scheduler.lookback
    batch, counts = _Batch(), Counter(automations=len(horizons))
    for row, horizon in horizons:
        try:
            _gather(batch, row, horizon, oldest)
        except Exception as error:  # one broken automation must not stop the others
            counts["broken"] += 1
            batch.cursors.append((row.owner_id, row.id, row.next_slot, max(horizon, now) + RETRY_BROKEN))
            text = f"The schedule of {row.id} cannot be read ({error}), so it posts nothing. Apply its file again."
            notices.alert(conn, ctx.for_owner(row.owner_id), f"broken:{row.id}:{row.next_slot}", text)
    # The run is the lasting guard: only a slot that had none gets a job.
    fresh = add_runs(conn, batch.runs, RunStatus.ACCEPTED)
    jobs = [job for job in batch.jobs if job.subject in fresh]
    counts["enqueued"] = queue.enqueue(conn, jobs, ctx.functions.worker.max_attempts)
    missed = add_runs(conn, batch.missed, RunStatus.MISSED, MISSED)
    counts["missed"] = len(missed)
    _report_missed(conn, ctx, [run for run in batch.missed if run.id in missed])
    bulk.update_each(conn, automations, ("owner_id", "id", "next_slot", "next_due_at"), batch.cursors)
    return counts


def _gather(batch: _Batch, row: Due, horizon: datetime, oldest: datetime) -> None:
    owner, automation_id, kind, text, lead_minutes, run_accounts, armed_at, start = row
    timetable, lead = Timetable.from_text(text), timedelta(0, lead_minutes * 60)
    end = max(start, min(horizon + lead + timetable.jitter + MILLISECOND, start + MAX_WINDOW))
    for slot in instants(timetable, start, end):
        for run in runs_at(owner, automation_id, kind, run_accounts, timetable, slot):
            due = run.scheduled_for
            if due < armed_at:
                continue
            if due < oldest:
                batch.missed.append(run)
                continue
            batch.runs.append(run)
            job = work.slot_job(owner, automation_id, kind, run.account, run.id, clock.iso(slot), due, due - lead)
            batch.jobs.append(job)
    following = next_instant(timetable, end)
    batch.cursors.append((owner, automation_id, following, earliest_start(timetable, lead_minutes, following)))


def _report_missed(conn: Connection, ctx: Context, missed: list[NewRun]) -> None:
    """A job for each owner, since PostFast has to be asked first."""
    firsts = {run.owner_id: run.id for run in reversed(missed)}
    queue.enqueue(conn, [work.report_missed_job(*first) for first in firsts.items()], ctx.functions.worker.max_attempts)
