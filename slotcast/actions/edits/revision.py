"""What an edit, a pause or a delete does to the runs that an automation already has."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from sqlalchemy import ColumnElement, select

from slotcast import clock
from slotcast.actions.edits.change import Change, content_of, is_out, planned_runs, run_accounts
from slotcast.actions.edits.moves import pass_on
from slotcast.actions.edits.same_day import guard_day, has_slot
from slotcast.content import uses
from slotcast.content.model import RunContent
from slotcast.content.revise import revised
from slotcast.publish import accounts, ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import work
from slotcast.runs.records import WAITING, WORKING, Run
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable
from slotcast.store.plan_tables import is_planned
from slotcast.store.tables import runs

RECENT = timedelta(days=2)  # an older run that waits is brought up to date if it is ever approved
MAKES_CONTENT = ("kind", "content", "recycle_after_days", "translate", "images", "look", "video")
# The settings that a run's job has already read in each status, or that may have made it fail.
READ_WHILE = {
    "accepted": ("kind", "lead_minutes"),
    "generating": (*MAKES_CONTENT, "options", "max_late_minutes"),
    "generated": ("options", "max_late_minutes"),
    "failed": (*MAKES_CONTENT, "options"),
}


def within_reach() -> ColumnElement[bool]:
    since = clock.now() - RECENT
    lately = (runs.c.slot >= since) | (runs.c.asked_at >= since)
    return lately | runs.c.status.in_(WORKING)


def lock_runs(change: Change, automation_id: str | None, which: ColumnElement[bool]) -> list[Run]:
    mine = select(runs).where(runs.c.owner_id == change.ctx.owner, runs.c.automation_id == automation_id, which)
    return [Run(*row) for row in change.conn.execute(mine.order_by(runs.c.slot, runs.c.id).with_for_update())]


def stop_runs(change: Change, automation_id: str, reason: str, deleted: bool = False) -> None:
    """Cancel everything that would go out by itself. What waits for a person past its time can go on waiting."""
    which = within_reach() | runs.c.status.in_(WAITING) if deleted else within_reach()
    for run in lock_runs(change, automation_id, which):
        if run.status in {"cancelled", "skipped", "missed"}:
            continue
        on_its_way = any(pub.status in {"sending", "scheduled"} for pub in ledger.publications_of(change.conn, run.id))
        if on_its_way or run.status in WORKING or (run.status != "posted" and (run.ahead or deleted)):
            change.cancel(run, reason)


@dataclass(frozen=True)
class Revision:
    change: Change
    old: Automation | None
    new: Automation
    live: bool
    accounts_changed: bool = False  # in a way that the settings do not show, as when an account is resumed

    def apply(self) -> None:
        own = lock_runs(self.change, self.new.id, within_reach())
        if self.old:
            self.change.notes += uses.carry_over(self.change.conn, self.change.ctx.owner, self.old, self.new)
        if self._slots_changed:
            self._follow_moves(own)
            own = lock_runs(self.change, self.new.id, within_reach())
        # Cancelled runs come last, so that they find the scripts that the others have just given back.
        for run in sorted(own, key=lambda run: run.status == "cancelled"):
            if run.status == "cancelled":
                self._reopen(run)
            elif run.status not in {"skipped", "missed"}:
                self._revise(run, ledger.publications_of(self.change.conn, run.id))

    def _follow_moves(self, own: list[Run]) -> None:
        moved, dropped = guard_day(self.change, self.old, self.new, own), 0
        for run in own:
            if run.slot in moved and pass_on(self.change, run, self.new, moved[run.slot], self.live):
                continue
            if run.status not in {"cancelled", "skipped", "missed"} and is_planned(self.change.conn, run.id):
                dropped += self._lost_its_slot(run, ledger.publications_of(self.change.conn, run.id))
        if dropped:
            self.change.notes.append(
                f"Cancelled {dropped:,} planned post{'s' * (dropped != 1)} of {self.new.id} that the new schedule has "
                f"no slot for. `slotcast plan {self.new.id}` plans any new slots."
            )

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable.of(self.new.schedule)

    @cached_property
    def _slots_changed(self) -> bool:
        old = self.old and (Timetable.of(self.old.schedule), run_accounts(self.old))
        return old != (self._timetable, run_accounts(self.new))

    def _differs(self, *names: str) -> bool:
        return any(getattr(self.old, name, None) != getattr(self.new, name) for name in names)

    def _planned(self, run: Run) -> bool:
        if run.slot is None or not has_slot(self._timetable, run.slot):
            return False
        return any(run.id == new.id for new in planned_runs(run.owner_id, self.new, run.slot))

    def _reopen(self, run: Run) -> None:
        if not (self.live and run.scheduled_for and run.ahead and self._planned(run)):
            return
        content = revised(content_of(run), self.new)
        if not uses.reclaim(self.change.conn, run.owner_id, run.id, self.new, content, run.slot or run.scheduled_for):
            content = RunContent()
        self._restart(run, "Reopened.", content)

    def _lost_its_slot(self, run: Run, pubs: list[Publication]) -> bool:
        return bool(run.slot) and self._slots_changed and not self._planned(run) and self._still_to_come(run, pubs)

    def _revise(self, run: Run, pubs: list[Publication]) -> None:
        if self._lost_its_slot(run, pubs):
            self.change.cancel(run, "Its time or account is no longer in the schedule.")
        elif self._can_change(run, pubs) or run.status in WAITING:
            self._update(run, pubs)

    def _can_change(self, run: Run, pubs: list[Publication]) -> bool:
        """One account's post can be out while another's, which was held up, is still to come."""
        held_up = any(pub.status in {"sending", "scheduled"} and not pub.out for pub in pubs)
        return held_up or run.status in WORKING or self._still_to_come(run, pubs)

    def _still_to_come(self, run: Run, pubs: list[Publication]) -> bool:
        if is_out(pubs):
            return False
        return run.ahead or run.status in WORKING or any(pub.status in {"sending", "scheduled"} for pub in pubs)

    def _update(self, run: Run, pubs: list[Publication]) -> None:
        content = revised(content_of(run), self.new)
        if content != content_of(run) or (pubs and self._differs("options")):
            self.change.withdraw(run, pubs, "The automation changed what this post says or shows.")
            self._restart(run, "Starting again after an edit.", content)
        elif self._differs("posting_mode") and run.slot and not run.approved_at and self._can_change(run, pubs):
            self.change.withdraw(run, pubs, f"The automation is now in {self.new.posting_mode} mode.")
            self._restart(run, f"The mode is now {self.new.posting_mode}.", content)
        elif (self.accounts_changed or self._differs("accounts")) and (run.status not in WAITING or run.ahead):
            self._withdraw_removed(run, pubs)
            self._restart(run, "Its accounts changed.", content)
        elif self._differs(*READ_WHILE.get(run.status, ())):
            self._restart(run, "Starting again after an edit.", content)

    def _withdraw_removed(self, run: Run, pubs: list[Publication]) -> None:
        known = accounts.directory(self.change.conn, run.owner_id)
        named = {account.id for account in known.resolve(self.new.accounts)}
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
