"""One change by a person, in one transaction, and what it does to the runs that it touches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from slotcast.content import uses
from slotcast.context import Context
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import planning, records, work
from slotcast.runs.planning import NewRun
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import next_instant, timetable_of
from slotcast.store import automations, last_runs
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import publications, runs
from slotcast.support.reasons import Reason

STOPPED = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.MISSED)
NOT_GOING = (*STOPPED, RunStatus.FAILED)


def is_out(pubs: Iterable[Publication]) -> bool:
    """Whether any of these has been published, or has reached its time at PostFast."""
    return any(pub.out for pub in pubs)


@dataclass
class Change:
    ctx: Context
    conn: Connection
    all_paused: bool
    notes: list[str] = field(default_factory=list)  # for the person who made it
    withdrawn: list[Publication] = field(default_factory=list)  # those that PostFast may still hold
    left_over: list[Publication] = field(default_factory=list)  # those that an earlier change could not withdraw
    queues: set[str] = field(default_factory=set)  # the ids of those to arrange before the commit
    caps_changed: bool = False  # so that its runs are reviewed even if no account has a cap any more
    resent: set[int] = field(default_factory=set)  # the ids of publications that a queue withdrew only to move them

    def lock_runs(self, *where: ColumnElement[bool]) -> list[Run]:
        chosen = select(runs).where(*where).order_by(runs.c.slot, runs.c.id)
        return [Run(*row) for row in self.conn.execute(chosen.with_for_update())]

    def withdraw(self, run: Run, pubs: Iterable[Publication], reason: Reason) -> None:
        if at_postfast := ledger.withdraw(self.conn, run, pubs, reason):
            self.withdrawn += at_postfast
            work.follow_up_now(self.conn, self.ctx, run)

    def retry_withdrawals(self, *where: ColumnElement[bool]) -> None:
        """Take up again what earlier changes left at PostFast."""
        taken = {pub.id for pub in [*self.withdrawn, *self.left_over]}
        found = ledger.lingering(self.conn, self.ctx.owner, publications.c.status == PubStatus.WITHDRAWN, *where)
        for pub in dict.fromkeys(pub for pub, _ in found if pub.id not in taken):
            self.left_over.append(pub)
            work.follow_up_now(self.conn, self.ctx, records.lock(self.conn, pub.run_id))

    def cancel(self, run: Run, reason: Reason, status: RunStatus = RunStatus.CANCELLED, give_back: bool = True) -> Run:
        """Stop the run's job and withdraw its posts. Its script or hook is free again unless a post is out."""
        pubs = ledger.publications_of(self.conn, run.id)
        work.stop(self.conn, run)
        self.withdraw(run, pubs, reason)
        if any(pub.status == PubStatus.PUBLISHED or pub.begun for pub in pubs):
            return records.move(
                self.conn,
                run,
                RunStatus.POSTED,
                reason.saying(f"Stopped after part of it was published. {reason.text}"),
            )
        if give_back and not is_out(pubs):
            uses.release(self.conn, run.owner_id, run.id)
        return records.move(self.conn, run, status, reason)

    def skip_slot(self, automation: Automation, slot: datetime, reason: Reason) -> None:
        """Nothing goes out for this slot, whether or not the scheduler has reached it."""
        if automation.is_queue:
            self.queues.add(automation.id)
        planned = planned_runs(self.ctx.owner, automation, slot)
        added = planning.add_runs(self.conn, planned, RunStatus.SKIPPED, reason)
        for run in (records.lock(self.conn, new.id) for new in planned if new.id not in added):
            pubs = ledger.publications_of(self.conn, run.id)
            if run.status == RunStatus.POSTED and not any(pub.status in ledger.STOPPABLE for pub in pubs):
                self.notes.append(f"Too late: {run.label} has already gone out.")
            elif run.status != RunStatus.SKIPPED:
                self.cancel(run, reason, RunStatus.SKIPPED)


@contextmanager
def begin_change(ctx: Context) -> Iterator[Change]:
    ctx.db.call(last_runs.mark_time)
    with ctx.db.transaction() as conn:
        yield Change(ctx, conn, automations.lock_owner(conn, ctx.owner))


def is_planned_now(run: Run, automation: Automation) -> bool:
    """Whether the automation, as it stands, has the run's slot and account. One that a person placed needs no slot."""
    if run.slot is None or automation.is_queue:
        return False
    automation = automation.for_account(run.account)
    if not run.placed_at and next_instant(timetable_of(automation), run.slot) != run.slot:
        return False
    return planned_like(run, automation, run.slot) is not None


def planned_like(run: Run, automation: Automation, slot: datetime) -> NewRun | None:
    """The run that the slot has for the same account. Its other accounts, which can be a thousand, cost no draw."""
    if not (own := [name for name in automation.run_accounts or [""] if name.lower() == run.account.lower()]):
        return None
    return next(
        planning.runs_at(run.owner_id, automation.id, automation.kind, own, timetable_of(automation), slot), None
    )


def planned_runs(owner: str, automation: Automation, slot: datetime) -> list[NewRun]:
    timetable = timetable_of(automation)
    return list(planning.runs_at(owner, automation.id, automation.kind, automation.run_accounts, timetable, slot))
