"""Keeping a post that is out from being posted again when an edit moves its time within the day."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from datetime import datetime, timedelta

from slotcast.lifecycle.change import Change, planned_runs
from slotcast.runs import planning, records
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, instants, next_instant, timetable_of
from slotcast.store.states import RunStatus
from slotcast.support import clock
from slotcast.support.reasons import TURNED_DOWN, Code, Reason

DAY_USED = Reason(Code.DAY_USED, "Today's post had already gone out when its time was moved here.")
SLOT_USED = Reason(Code.SLOT_USED, "This slot was posted or skipped before its accounts changed.")
REGROUPED = Reason(Code.SLOT_MOVED, "It takes the time that a person gave this slot.")
REACH = timedelta(days=2)


def has_slot(timetable: Timetable, slot: datetime) -> bool:
    return next_instant(timetable, slot) == slot


def by_clock(
    old: Automation | None, new: Automation, runs: Sequence[Run]
) -> Iterator[tuple[Timetable | None, Automation, list[Run]]]:
    """The edit as each lot of accounts sees it that shared a time zone before and shares one now, with their runs."""
    before, after = old and timetable_of(old), timetable_of(new)
    named = {account.lower() for account in new.run_accounts or [""]}
    replaced = [run for run in runs if run.account.lower() not in named]
    for accounts in after.by_zone(new.run_accounts or dict.fromkeys(["", *(run.account for run in runs)])).values():
        for was, lot in before.by_zone(accounts).items() if before else [(None, accounts)]:
            seen, own = new.for_account(lot[0]), set(map(str.lower, lot)) & named
            theirs = [run for run in runs if run.account.lower() in own]
            theirs += [run for run in replaced if not before or before.for_account(run.account) == was]
            yield was, seen.model_copy(update={"accounts": lot}) if new.run_accounts else seen, theirs


def guard_day(
    change: Change, before: Timetable | None, new: Automation, runs: Sequence[Run], runs_out: Set[str]
) -> dict[datetime, datetime]:
    """Pair each slot that an edit removed with one that it added to the same day, and skip those already served.

    Returns the new slot of each that is still to come.
    """
    after, now = timetable_of(new), clock.now()
    by_slot = defaultdict(list)
    for run in runs:
        if run.slot and run.status != RunStatus.MISSED:
            by_slot[run.slot].append(run)
    pairs: dict[datetime, datetime] = {}
    taken: set[datetime] = set()
    served: set[datetime] = set()

    def pair(slot: datetime) -> datetime | None:
        if slot not in pairs:
            days = {after.local_day(slot), (before or after).local_day(slot)}
            near = instants(after, max(now - after.jitter, slot - REACH), max(now, slot) + REACH)
            free = (each for each in near if each not in taken and after.local_day(each) in days)
            if added := next((each for each in free if not (before and has_slot(before, each))), None):
                pairs[slot] = added
                taken.add(added)
        return pairs.get(slot)

    for slot, group in sorted(by_slot.items()):
        out = any(run.id in runs_out for run in group)
        previous, kept = group[0].moved_to, has_slot(after, slot)
        if previous and not kept and has_slot(after, previous):
            continue
        to_pass_on = any(run.code in TURNED_DOWN for run in group) or (
            group[0].ahead and group[0].code != Code.DAY_USED
        )
        target = None
        if kept:
            _guard_accounts(change, new, slot, group, out)
        elif out or (before and has_slot(before, slot) and to_pass_on):
            target = pair(slot)
        elif previous and previous > now and before and has_slot(before, previous):
            target = pair(previous)  # moved again, perhaps while its post is still being withdrawn
        if target and out:
            served.add(slot)
            change.skip_slot(new, target, DAY_USED)
        if target != previous:
            _repoint(change, group, target, by_slot.get(previous, []) if previous else [])
    return {slot: target for slot, target in pairs.items() if slot not in served}


def _repoint(change: Change, group: Sequence[Run], target: datetime | None, covered: Sequence[Run]) -> None:
    for run in group:
        records.change(change.conn, run, moved_to=target)
    for run in covered:
        if run.code == Code.DAY_USED:  # as a cancelled run, it reopens if its slot is wanted after all
            records.move(change.conn, run, RunStatus.CANCELLED, Reason(Code.SLOT_MOVED, "Its time was moved again."))


def _guard_accounts(change: Change, new: Automation, slot: datetime, group: Sequence[Run], out: bool) -> None:
    """Switching `per_account` gives a slot runs with new ids, which must not serve it a second time."""
    planned = planned_runs(change.ctx.owner, new, slot)
    replaced = {run.id for run in group} - {run.id for run in planned}
    if replaced and (out or all(run.status == RunStatus.SKIPPED for run in group)):
        planning.add_runs(change.conn, planned, RunStatus.SKIPPED, SLOT_USED)
        for run in group:
            if run.status == RunStatus.CANCELLED and run.id not in replaced:
                records.move(change.conn, run, RunStatus.SKIPPED, SLOT_USED)
    elif placed := next((run for run in group if run.id in replaced and run.placed_at and run.ahead), None):
        planning.add_runs(change.conn, planned, RunStatus.CANCELLED, REGROUPED)  # the revision reopens them
        for run in (records.lock(change.conn, each.id) for each in planned):
            if run.status == RunStatus.CANCELLED:
                records.change(change.conn, run, scheduled_for=placed.scheduled_for, placed_at=placed.placed_at)
