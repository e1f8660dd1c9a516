"""What an edit does to the runs that an automation already has."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from datetime import timedelta

from propcache.api import cached_property
from sqlalchemy import ColumnElement

from slotcast.accounts import directory
from slotcast.content import uses
from slotcast.content.model import RunContent, content_of
from slotcast.content.revise import afresh, basis_of, revised
from slotcast.lifecycle.change import STOPPED, Change, is_out, is_planned_now
from slotcast.lifecycle.moves import pass_on
from slotcast.lifecycle.same_day import by_clock, guard_day
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, timetable_of
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.sources import is_planned
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.reasons import Code, Reason

BATCH = 500  # automations whose runs are held in memory together
RECENT = timedelta(days=2)  # an older run that waits is brought up to date if it is ever approved
MAKES_CONTENT = ("kind", "content", "recycle_after_days", "translate", "images", "look", "video")
# The settings that a run's job has already read in each status, or that may have made it fail.
READ_WHILE = {
    RunStatus.ACCEPTED: ("kind", "lead_minutes"),
    RunStatus.GENERATING: (*MAKES_CONTENT, "options", "max_late_minutes"),
    RunStatus.GENERATED: ("options", "max_late_minutes"),
    RunStatus.FAILED: (*MAKES_CONTENT, "options"),
}


def _within_reach() -> ColumnElement[bool]:
    since = clock.now() - RECENT
    recent = (runs.c.slot >= since) | (runs.c.scheduled_for >= since) | (runs.c.asked_at >= since)
    return recent | runs.c.status.in_(WORKING)


def in_play() -> ColumnElement[bool]:
    """The runs that a change can still do something to: not those that are posted and confirmed, or long past."""
    unfinished = runs.c.status.in_([*WORKING, *WAITING, RunStatus.FAILED]) | runs.c.check_at.is_not(None)
    return _within_reach() & (unfinished | (runs.c.scheduled_for > clock.now()))


def lock_runs(change: Change, automation_id: str | None, which: ColumnElement[bool]) -> list[Run]:
    return change.lock_runs(runs.c.owner_id == change.ctx.owner, runs.c.automation_id == automation_id, which)


def lock_runs_of(change: Change, ids: Sequence[str], which: ColumnElement[bool]) -> list[Run]:
    return change.lock_runs(runs.c.owner_id == change.ctx.owner, runs.c.automation_id.in_(ids), which) if ids else []


def apply_all(change: Change, revisions: Sequence["Revision"]) -> None:
    """Runs are read for many automations at once, since in a large file few have one that needs revising."""

    def runs_by_id(some: Sequence[Revision], which: ColumnElement[bool]) -> dict[str | None, list[Run]]:
        found = defaultdict(list)
        for run in lock_runs_of(change, [each.new.id for each in some], which):
            found[run.automation_id].append(run)
        return found

    for batch in batches(revisions, BATCH):
        current, passed_on = runs_by_id(batch, in_play()), set[str]()
        for each in batch:
            if each.old:
                change.notes += uses.carry_over(change.conn, change.ctx.owner, each.old, each.new)
        moved = [each for each in batch if each.slots_changed]
        if recent := runs_by_id(moved, _within_reach()):
            out = ledger.runs_out(change.conn, [run.id for own in recent.values() for run in own])
            for each in moved:
                passed_on |= each.follow_moves(recent[each.new.id], out)
            current = runs_by_id(batch, in_play())
        for each in batch:
            each.revise(current[each.new.id], passed_on)


@dataclass(frozen=True)
class Revision:
    change: Change
    old: Automation | None
    new: Automation
    live: bool
    accounts_changed: bool = False  # in a way that the settings do not show, as when an account is resumed

    def apply(self) -> None:
        apply_all(self.change, [self])

    def follow_moves(self, own: Sequence[Run], out: Set[str]) -> set[str]:
        """Returns the ids of the runs that another has taken over from."""
        passed_on = set[str]()
        for before, new, theirs in by_clock(self.old, self.new, own):
            moved = guard_day(self.change, before, new, theirs, out)
            moving = [(run, moved[run.slot]) for run in theirs if run.slot in moved]
            passed_on |= {run.id for run, slot in moving if pass_on(self.change, run, new, slot, self.live)}
        return passed_on

    def _seen_by(self, run: Run) -> "Revision":
        """The edit as the run's account sees it, so that another account's override changes nothing for it."""
        if not (self.new.overrides or (self.old and self.old.overrides)):
            return self
        return replace(self, old=self.old and self.old.for_account(run.account), new=self.new.for_account(run.account))

    def revise(self, own: Sequence[Run], passed_on: Set[str]) -> None:
        change, conn, dropped = self.change, self.change.conn, 0
        for run in (run for run in own if run.status not in STOPPED):
            pubs, edit = ledger.publications_of(conn, run.id), self._seen_by(run)
            if edit._lost_its_slot(run, pubs):
                change.cancel(run, Reason(Code.SLOT_MOVED, "Its time or account is no longer in the schedule."))
                dropped += run.id not in passed_on and is_planned(conn, run.id)
            elif self._can_change(run, pubs) or run.status in WAITING:
                edit._update(run, pubs)
        # Cancelled runs come last, so that they find the scripts that the others have just given back.
        for run in (run for run in own if run.status == RunStatus.CANCELLED):
            self._seen_by(run)._reopen(run)
        if dropped:
            change.notes.append(
                Note(
                    f"Cancelled {counted(dropped, 'planned post')} of {self.new.id} that the new schedule has "
                    "no slot for.",
                    Step.PLAN(self.new.id),
                )
            )

    @cached_property
    def _timetable(self) -> Timetable:
        return timetable_of(self.new)

    @cached_property
    def slots_changed(self) -> bool:
        if not self.old:
            return True
        old = timetable_of(self.old), self.old.run_accounts, self.old.is_queue
        return old != (self._timetable, self.new.run_accounts, self.new.is_queue)

    def _differs(self, *names: str) -> bool:
        return any(getattr(self.old, name, None) != getattr(self.new, name) for name in names)

    def _reopen(self, run: Run) -> None:
        if not (self.live and run.scheduled_for and run.ahead and is_planned_now(run, self.new)):
            return
        content = revised(content_of(run), self.new)
        if not uses.reclaim(self.change.conn, run.owner_id, run.id, self.new, content, run.slot or run.scheduled_for):
            content = afresh(content)
        self._restart(run, "Reopened.", content)

    def _lost_its_slot(self, run: Run, pubs: list[Publication]) -> bool:
        if run.slot:
            return self.slots_changed and not is_planned_now(run, self.new) and self._still_to_come(run, pubs)
        # An approved draft has no slot, but may be for one account.
        removed = bool(run.account) and run.account.lower() not in map(str.lower, self.new.accounts)
        return removed and self._still_to_come(run, pubs)

    def _can_change(self, run: Run, pubs: list[Publication]) -> bool:
        """One account's post can be out while another's, which was held up, is still to come."""
        delayed = any(pub.on_its_way and not pub.out for pub in pubs)
        return delayed or run.status in WORKING or self._still_to_come(run, pubs)

    def _still_to_come(self, run: Run, pubs: list[Publication]) -> bool:
        if is_out(pubs):
            return False
        return run.ahead or run.status in WORKING or any(pub.on_its_way for pub in pubs)

    def _update(self, run: Run, pubs: list[Publication]) -> None:
        content = revised(content_of(run), self.new)
        if self.accounts_changed or self._differs("accounts"):
            content = self._new_to_all(run, pubs, content)
        asks = content.outlived and not content_of(run).outlived and "It needs a new approval."
        if asks or (content.kept and self._rewords(content)):
            text = f"{run.label} keeps the words that you edited or approved."
            self.change.notes.append(Note(text, asks, Step.SHOW(run.id)))
        if content != content_of(run) or (pubs and self._differs("options")):
            self.change.withdraw(run, pubs, Reason(Code.EDITED, "The automation changed what this post says or shows."))
            self._restart(run, "Starting again after an edit.", content)
        elif self._differs("posting_mode") and run.slot and not run.approved_at and self._can_change(run, pubs):
            self.change.withdraw(
                run, pubs, Reason(Code.EDITED, f"The automation is now in {self.new.posting_mode} mode.")
            )
            self._restart(run, f"The mode is now {self.new.posting_mode}.", content)
        elif (self.accounts_changed or self._differs("accounts")) and (run.status not in WAITING or run.ahead):
            self._withdraw_removed(run, pubs)
            self._restart(run, "Its accounts changed.", content)
        elif self._differs(*READ_WHILE.get(run.status, ())):
            self._restart(run, "Starting again after an edit.", content)

    def _new_to_all(self, run: Run, pubs: list[Publication], content: RunContent) -> RunContent:
        """An account that joins the run may have had its script. The run then takes another, if it still can."""
        holder = self.change.conn, run.owner_id, run.id
        if uses.follow_accounts(*holder, self.new, run.slot or clock.now()):
            return content
        if content.kept or is_out(pubs):
            text = f"{run.label} now goes to an account that has had its script or hook before."
            self.change.notes.append(Note(text, Step.SHOW(run.id)))
            return content
        uses.release(*holder)
        return afresh(content)

    def _rewords(self, content: RunContent) -> bool:
        before, after = basis_of(self.old or self.new, content.turn), basis_of(self.new, content.turn)
        return any(before[step] != after[step] for step in ("copy", "translation"))

    def _withdraw_removed(self, run: Run, pubs: list[Publication]) -> None:
        known = directory.load(self.change.conn, run.owner_id)
        named = {id_ for account in known.resolve(self.new.accounts) for id_ in account.ids}
        removed = [pub for pub in pubs if pub.account_id not in named]
        self.change.withdraw(run, removed, ledger.ACCOUNT_REMOVED)

    def _restart(self, run: Run, why: str, content: RunContent) -> None:
        conn, values = self.change.conn, dict[str, object]()
        if content != content_of(run):
            values |= {"content": content.model_dump(mode="json"), "approved_at": None}  # nobody has seen this version
        if run.status in WAITING and not run.ahead:
            values["asked_at"] = clock.now()  # or it would count as missed
        if run.kind != self.new.kind:
            work.stop(conn, run)
            values["kind"] = self.new.kind
        ledger.reopen_refused(conn, run)
        at_once = content.parts or is_planned(conn, run.id)
        work.start(conn, self.change.ctx, run, why, None if at_once else self.new.lead_minutes, **values)
