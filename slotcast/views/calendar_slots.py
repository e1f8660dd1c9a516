"""Finding the calendar's slots: each from its run if it has one, and from the timetable if not.

A month can hold tens of thousands, so they are bare tuples, with instants in milliseconds as they are stored.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from propcache.api import cached_property
from sqlalchemy import BigInteger, ColumnElement, Connection, Select, case, func, select, text, type_coerce

from slotcast.accounts import directory
from slotcast.accounts.reach import Reach
from slotcast.content import forecast
from slotcast.context import Context
from slotcast.lifecycle import queue_line
from slotcast.lifecycle.caps import Caps
from slotcast.publish import ledger
from slotcast.runs.work import POST_LEAD
from slotcast.slots import Timetable, instants, seed_for
from slotcast.slots.projection import jittered_second
from slotcast.store import tables
from slotcast.store.posts import naming
from slotcast.store.states import RunStatus
from slotcast.store.tables import OFF_SCHEDULE, OPEN_JOB, instant_of, jobs, millis
from slotcast.store.tables.one_offs import posts, queued
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.errors import InputError, Problem
from slotcast.support.reasons import Code, Reason
from slotcast.views.states import State, state_of

DRIFT = timedelta(days=1)  # how far an edit of jitter can put a projected time from its run's
PROJECTED: set[State] = {"planned", "nothing_to_post", "left_out", "missed", "cancelled"}  # without a run

UNSENT: set[State] = {"planned", "generating", "needs_action"}

Live = Any  # a row of `_live_before`, only ever unpacked: naming 100,000 of them would double their cost
runs, pubs, links = tables.runs.c, tables.publications.c, tables.automation_accounts.c


class TooManySlots(InputError):
    """More than anyone could look through."""


@dataclass(frozen=True)
class Filter:
    automation: str | None = None
    account: str | None = None
    states: frozenset[State] = frozenset()


class Slot(NamedTuple):
    at: int
    automation_id: str
    account: str
    run_id: str  # empty until it has a run
    slot: int | None
    state: State


def _raw(instant: ColumnElement[Any]) -> ColumnElement[int]:
    return type_coerce(instant, BigInteger)


@lru_cache(maxsize=1024)  # a month's runs have few different outcomes
def _state(status: str, publications: str | None, lingers: bool, code: str | None) -> State:
    return state_of(status, (publications or "").split(), lingers, code)


class Finder:
    """Finds one owner's slots that pass a filter. It refuses to project more than `most` at once."""

    def __init__(self, conn: Connection, ctx: Context, which: Filter, most: int) -> None:
        self.conn, self.ctx, self.owner, self.which, self._most = conn, ctx, ctx.owner, which, most
        self.known = directory.load(conn, ctx.owner)
        self._reach = Reach(conn, ctx)
        self._spellings = self.known.spellings_of(which.account) if which.account else set()
        self.queue_reasons: dict[tuple[str, int | None], Reason] = {}  # of the empty slots found to be left out
        self._missed_before = clock.now() - timedelta(minutes=ctx.functions.scheduler.lookback_minutes)

    def between(self, start: datetime, end: datetime) -> list[Slot]:
        """What goes or went out in `[start, end)`, in order."""
        states = self.which.states
        # Projected first: a slot that a pass turns into a run meanwhile is then found twice, not lost.
        projected = list(self._projected(start, end)) if not states or states & PROJECTED else []
        found = self._with_shortages(
            self._with_caps([*self._stored(start, end), *self._without_runs(projected, end)]), end
        )
        found += self._free(start, end) if not states or states & {"free", "left_out"} else ()
        return sorted(slot for slot in found if not states or slot.state in states)

    @cached_property
    def caps(self) -> Caps:
        return Caps.load(self.conn, self.owner, known=self.known)

    def _with_caps(self, slots: list[Slot]) -> list[Slot]:
        """The slots that the worker has not sent yet, as it will judge them."""
        if not self.caps:
            return slots
        return [
            Slot(*each[:5], "left_out")
            if each.state in UNSENT
            and each.slot
            and self.caps.leaves_out((each.automation_id, each.slot, each.account), self._spellings)
            else each
            for each in slots
        ]

    def _with_shortages(self, slots: list[Slot], end: datetime) -> list[Slot]:
        ids = {slot.automation_id for slot in slots if slot.state == "planned" and slot.slot}
        if not (dry := forecast.unsupplied(self.conn, self.owner, ids, end, self.caps.leaves_out)):
            return slots
        return [
            Slot(*each[:5], "nothing_to_post")
            if each.state == "planned" and (each.automation_id, each.slot, each.account.lower()) in dry
            else each
            for each in slots
        ]

    @cached_property
    def _lingering(self) -> set[str]:
        return set(ledger.lingering_runs(self.conn, self.owner))

    def _free(self, start: datetime, end: datetime) -> Iterator[Slot]:
        row = tables.automations.c
        live = select(row.id, row.timetable).filter_by(source="queue", owner_id=self.owner)
        for id_, stored in self.conn.execute(live.where(row.armed_at.is_not(None), *self._chosen())).all():
            if not self._reach.has_automation(id_):
                continue
            timetable = Timetable.from_text(stored)
            after = start - tables.MILLISECOND
            for (slot, at), why in queue_line.empty_slots(self.conn, self.owner, id_, timetable, after):
                if slot >= end + timetable.jitter:
                    break
                if why:
                    self.queue_reasons[id_, millis(slot)] = why
                if at < end:
                    yield Slot(millis(at), id_, "", "", millis(slot), "left_out" if why else "free")

    def _chosen(self) -> Iterator[ColumnElement[bool]]:
        """What the filter asks of an automation."""
        if self.which.automation:
            yield tables.automations.c.id == self.which.automation
        if self._spellings:
            yield tables.automations.c.id.in_(self._posting_to(self._spellings))

    def _posting_to(self, spellings: set[str]) -> Select[Any]:
        return select(links.automation_id).where(links.owner_id == self.owner, links.account.in_(spellings))

    def _stored(self, start: datetime, end: datetime) -> Iterator[Slot]:
        own_pubs = pubs.run_id == runs.id
        outcomes = select(func.aggregate_strings(pubs.status, " ")).where(own_pubs).scalar_subquery()
        columns = runs.automation_id, runs.account, runs.id, _raw(runs.slot), runs.code, runs.status, outcomes
        dated = select(_raw(runs.scheduled_for), *columns)
        planned_here = dated.where(runs.scheduled_for >= start, runs.scheduled_for < end, runs.owner_id == self.owner)
        # A post made by hand has no slot, so it stands where it went out.
        sent_at = select(func.min(pubs.scheduled_at)).where(own_pubs).scalar_subquery()
        undated = select(_raw(sent_at), *columns).where(runs.scheduled_for.is_(None), sent_at >= start, sent_at < end)
        wanted, moved = list(self._run_conditions()), self._off_schedule(start)
        queries = planned_here, undated.where(runs.owner_id == self.owner)
        rows = [
            row for query in queries for row in self.conn.execute(query.where(*wanted)).all() if row[3] not in moved
        ]
        for ids in batches([id_ for id_, at in moved.items() if start <= at < end]):
            rows += self.conn.execute(dated.where(runs.id.in_(ids), *wanted)).all()
        not_begun = self._not_begun() if any(status == RunStatus.ACCEPTED for *_, status, _ in rows) else set()
        lingering, without = self._lingering, self._sent_to_others([row[3] for row in rows if not row[2]])
        for at, automation_id, account, id_, slot, code, status, statuses in rows:
            waits = status == RunStatus.ACCEPTED and id_ in not_begun
            state: State = "planned" if waits else _state(status, statuses, id_ in lingering, code)
            state = "left_out" if id_ in without else state
            yield Slot(millis(moved[id_]) if id_ in moved else at, automation_id or "", account, id_, slot, state)

    def _sent_to_others(self, shared: Sequence[str]) -> set[str]:
        """The runs that left out every one of their accounts that the filter asks for."""
        named = func.lower(pubs.account_id).in_(self._spellings) | func.lower(pubs.account).in_(self._spellings)
        query = select(pubs.run_id).where(named).group_by(pubs.run_id)
        query = query.having(func.min(case((pubs.code == Code.LEFT_OUT, 1), else_=0)) == 1)
        some = batches(shared if self._spellings else [])
        return {id_ for ids in some for id_ in self.conn.scalars(query.where(pubs.run_id.in_(ids)))}

    def _off_schedule(self, start: datetime) -> dict[str, datetime]:
        """When the runs stand that were handed over for another time than their own, such as late ones."""
        marked = select(pubs.run_id).where(text(OFF_SCHEDULE), pubs.owner_id == self.owner)
        near = marked.where(pubs.scheduled_at >= start - POST_LEAD).correlate(None)  # none is handed over sooner
        first = select(pubs.run_id, func.min(pubs.scheduled_at)).group_by(pubs.run_id)
        rows = self.conn.execute(first.where(pubs.run_id.in_(near), pubs.status.in_(ledger.HANDED_OVER)))
        return {run_id: at for run_id, at in rows if at}

    def _run_conditions(self) -> Iterator[ColumnElement[bool]]:
        yield self._reach.runs
        # As an expression, which keeps the planner on the window and off an automation's whole history.
        automation_id = runs.automation_id + ""
        if self.which.automation:
            in_line = select(queued.c.id).filter_by(owner_id=self.owner, automation_id=self.which.automation)
            yield (automation_id == self.which.automation) | (runs.id + "").in_(in_line)
        if spellings := self._spellings:
            named = func.lower(pubs.account_id).in_(spellings) | func.lower(pubs.account).in_(spellings)
            shared = (runs.account == "") & automation_id.in_(self._posting_to(spellings))
            one_off = runs.id.in_(select(posts.c.id).where(naming(self.conn, self.owner, spellings)))
            intended = case((shared | one_off | func.lower(runs.account).in_(spellings), 1), else_=0)
            # An aggregate, null without publications. PostgreSQL would answer an EXISTS by reading the whole table.
            sent = select(func.max(case((named, 1), else_=0))).where(pubs.run_id == runs.id).scalar_subquery()
            yield func.coalesce(sent, intended) == 1

    def _not_begun(self) -> set[str]:
        early = select(jobs.c.subject).where(text(OPEN_JOB), jobs.c.owner_id == self.owner)
        return set(self.conn.scalars(early.where(jobs.c.available_at > clock.now(), jobs.c.last_error.is_(None))))

    def _without_runs(self, projected: list[Slot], end: datetime) -> list[Slot]:
        if not projected:
            return []
        near = runs.scheduled_for.between(instant_of(min(projected).at) - DRIFT, end + DRIFT)
        since = _raw(runs.slot) >= min(each.slot or 0 for each in projected)
        mine = select(runs.automation_id, _raw(runs.slot), runs.account).where(runs.owner_id == self.owner, since)
        query = mine.where(near).union_all(mine.where(runs.placed_at.is_not(None)))
        taken = {(id_, slot, account.lower()) for id_, slot, account in self.conn.execute(query)}
        return [each for each in projected if (each.automation_id, each.slot, each.account.lower()) not in taken]

    def _projected(self, start: datetime, end: datetime) -> Iterator[Slot]:
        """The slots that the scheduler has not reached, by the rules that it will apply."""
        stopped, live = forecast.stopped_by_pauses(self.conn, self.owner, self.known.paused), self._live_before(end)
        self._require_few(live, end - max(start, self._missed_before))
        first, last, missed_before = millis(start), millis(end), millis(self._missed_before)
        for timetable, rows in live.items():
            since = max(instant_of(min(next_slot for _, _, _, _, next_slot in rows)), start - timetable.jitter)
            slots = [millis(each) for each in instants(timetable, since, end + timetable.jitter)]
            for _, id_, run_accounts, armed_at, next_slot in rows if slots else ():
                for account in run_accounts or [""]:
                    if account and self._spellings and account.lower() not in self._spellings:
                        continue
                    if not self._reach.has_automation(id_, account):
                        continue
                    seed, earliest = seed_for(id_, account), max(first, armed_at)
                    ahead: State = "cancelled" if (id_, account.lower()) in stopped else "planned"
                    for slot in slots:
                        at = 1000 * jittered_second(timetable, seed, slot // 1000)
                        if slot >= next_slot and earliest <= at < last:
                            yield Slot(at, id_, account, "", slot, "missed" if at < missed_before else ahead)

    def _live_before(self, end: datetime) -> dict[Timetable, list[Live]]:
        """The automations that may post before then, by timetable, so that a shared one is worked out once."""
        row = tables.automations.c
        live = select(row.timetable, row.id, row.run_accounts, _raw(row.armed_at), _raw(row.next_slot))
        live = live.where(row.owner_id == self.owner, row.next_due_at < end, *self._chosen())
        by_text = defaultdict(list)
        for each in self.conn.execute(live).all():
            by_text[each[0]].append(each)
        found = defaultdict[Timetable, list[Live]](list)
        for stored, rows in by_text.items():
            if not (timetable := Timetable.from_text(stored)).zones:
                found[timetable] += rows
                continue
            for _, id_, run_accounts, *times in rows:
                for own, accounts in timetable.by_zone(run_accounts).items():
                    found[own].append((stored, id_, accounts, *times))
        return found

    def _require_few(self, live: dict[Timetable, list[Live]], ahead: timedelta) -> None:
        a_week = sum(len(timetable.times) * self._runs_a_slot(rows) for timetable, rows in live.items())
        if a_week * (ahead / timedelta(weeks=1)) > self._most:
            raise TooManySlots([Problem("to", f"the window holds over {self._most:,} slots; shorten it or filter")])

    def _runs_a_slot(self, rows: Sequence[Live]) -> int:
        return len(rows) if self._spellings else sum(len(names or [""]) for _, _, names, _, _ in rows)
