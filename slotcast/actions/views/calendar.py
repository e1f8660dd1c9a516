"""The calendar: one entry per slot, from its run if it has one and from the timetable if not.

A month can hold tens of thousands of slots, so they are counted as bare tuples, and only those shown get details.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import BigInteger, ColumnElement, Connection, Select, case, func, select, text, type_coerce

from slotcast import clock
from slotcast.actions.edits.change import planned_runs
from slotcast.actions.views import listings
from slotcast.actions.views.states import State, state_of
from slotcast.batches import batches
from slotcast.context import Context
from slotcast.errors import InputError, Problem
from slotcast.publish import accounts
from slotcast.publish.accounts import Directory
from slotcast.runs.planning import NewRun
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, instants, jittered, next_instant, seed_for
from slotcast.store.post_tables import posts
from slotcast.store.posts import naming
from slotcast.store.tables import EPOCH, MILLISECOND, OPEN_JOB, automation_accounts, automations, jobs, millis
from slotcast.store.tables import publications as pubs
from slotcast.store.tables import runs as runs_table

LONGEST_WINDOW = timedelta(days=100)
MOST_SLOTS = 200_000  # still to come, in one window
DRIFT = timedelta(days=1)  # how far an edit of jitter can put a projected time from its run's
BATCH = 1000

runs, links = runs_table.c, automation_accounts.c


class TooManySlots(InputError):
    """More than anyone could look through."""


@dataclass(frozen=True)
class Filter:
    automation: str | None = None
    account: str | None = None
    states: frozenset[State] = frozenset()


class Slot(NamedTuple):
    """Instants are milliseconds, as they are stored."""

    at: int
    automation_id: str
    account: str
    run_id: str  # empty until it has a run
    slot: int | None
    state: State


def entries(
    ctx: Context, start: datetime, end: datetime, which: Filter, limit: int, offset: int = 0
) -> list[dict[str, Any]]:
    """What goes or went out in `[start, end)`, in order."""
    with ctx.db.connect() as conn:
        return _detailed(conn, ctx.owner, _slots(conn, ctx, start, end, which)[offset : offset + limit])


def latest(ctx: Context, start: datetime, end: datetime, which: Filter, limit: int) -> list[dict[str, Any]]:
    with ctx.db.connect() as conn:
        return _detailed(conn, ctx.owner, _slots(conn, ctx, start, end, which)[-limit:])


def upcoming(automation: Automation, count: int) -> list[dict[str, Any]]:
    """The next slots of an automation that need not be saved or live."""
    timetable, now = Timetable.of(automation.schedule), clock.now()
    found: list[NewRun] = []
    slot = next_instant(timetable, now - timetable.jitter)
    while slot and len(found) < count:
        found += [run for run in planned_runs("", automation, slot) if run.scheduled_for > now]
        slot = next_instant(timetable, slot + MILLISECOND)
    return [
        listings.plain({"slot": run.slot, "scheduled_for": run.scheduled_for, "account": run.account or None})
        for run in sorted(found, key=lambda run: run.scheduled_for)[:count]
    ]


def days(ctx: Context, first: date, count: int, zone: ZoneInfo, which: Filter, shown: int) -> list[dict[str, Any]]:
    """For each local day, how many slots are in each state, and its first few entries."""
    midnights = [datetime.combine(first + timedelta(days=number), time(), zone) for number in range(count + 1)]
    with ctx.db.connect() as conn:
        slots = _slots(conn, ctx, midnights[0], midnights[-1], which)
        cuts = [bisect_left(slots, (millis(midnight),)) for midnight in midnights]
        by_day = [slots[low:high] for low, high in pairwise(cuts)]
        details = iter(_detailed(conn, ctx.owner, [slot for own in by_day for slot in own[:shown]]))
    return [
        {
            "date": midnight.date().isoformat(),
            "total": len(own),
            "counts": Counter(slot.state for slot in own),
            "entries": [next(details) for _ in own[:shown]],
        }
        for midnight, own in zip(midnights, by_day, strict=False)
    ]


def _slots(conn: Connection, ctx: Context, start: datetime, end: datetime, which: Filter) -> list[Slot]:
    if not timedelta() <= end - start <= LONGEST_WINDOW:
        raise InputError([Problem("to", f"must be after `from`, by at most {LONGEST_WINDOW.days} days")])
    known = accounts.directory(conn, ctx.owner)
    spellings = known.find(which.account).spellings if which.account else set()
    # Projected first: a slot that a pass turns into a run meanwhile is then found twice, not lost.
    projected = list(_projected(conn, ctx, start, end, which.automation, spellings, known))
    found = list(_stored(conn, ctx.owner, start, end, which.automation, spellings))
    if projected:
        taken = _taken(conn, ctx.owner, min(projected).at, end)
        found += [each for each in projected if (each.automation_id, each.slot, each.account.lower()) not in taken]
    return sorted(slot for slot in found if not which.states or slot.state in which.states)


def _raw(instant: ColumnElement[Any]) -> ColumnElement[int]:
    return type_coerce(instant, BigInteger)


def _instant(milliseconds: int) -> datetime:
    return EPOCH + milliseconds * MILLISECOND


def _posting_to(owner: str, spellings: set[str]) -> Select[Any]:
    return select(links.automation_id).where(links.owner_id == owner, links.account.in_(spellings))


def _stored(
    conn: Connection, owner: str, start: datetime, end: datetime, automation: str | None, spellings: set[str]
) -> Iterator[Slot]:
    own_pubs = pubs.c.run_id == runs.id
    mine = [runs.owner_id == owner]
    if automation:  # as an expression, which keeps the planner on the window and off the automation's whole history
        mine.append(runs.automation_id + "" == automation)
    if spellings:
        named = func.lower(pubs.c.account_id).in_(spellings) | func.lower(pubs.c.account).in_(spellings)
        shared = (runs.account == "") & (runs.automation_id + "").in_(_posting_to(owner, spellings))
        one_off = runs.id.in_(select(posts.c.id).where(naming(owner, spellings)))
        intended = case((shared | one_off | func.lower(runs.account).in_(spellings), 1), else_=0)
        # An aggregate, null without publications. PostgreSQL would answer an EXISTS by reading the whole table.
        sent = select(func.max(case((named, 1), else_=0))).where(own_pubs).scalar_subquery()
        mine.append(func.coalesce(sent, intended) == 1)
    outcomes = select(func.aggregate_strings(pubs.c.status, " ")).where(own_pubs).scalar_subquery()
    columns = runs.automation_id, runs.account, runs.id, _raw(runs.slot), runs.status, outcomes
    dated = select(_raw(runs.scheduled_for), *columns).where(runs.scheduled_for >= start, runs.scheduled_for < end)
    # A post made by hand has no slot, so it stands where it went out.
    sent_at = select(func.min(pubs.c.scheduled_at)).where(own_pubs).scalar_subquery()
    undated = select(_raw(sent_at), *columns).where(runs.scheduled_for.is_(None), sent_at >= start, sent_at < end)
    early = select(jobs.c.subject).where(text(OPEN_JOB), jobs.c.owner_id == owner, jobs.c.available_at > clock.now())
    not_begun = set(conn.scalars(early.where(jobs.c.last_error.is_(None))))
    for query in (dated, undated):
        for at, automation_id, account, id_, slot, status, statuses in conn.execute(query.where(*mine)).all():
            waits = status == "accepted" and id_ in not_begun
            state: State = "planned" if waits else state_of(status, (statuses or "").split())
            yield Slot(at, automation_id or "", account, id_, slot, state)


def _taken(conn: Connection, owner: str, since: int, end: datetime) -> set[tuple[str, int | None, str]]:
    near = runs.scheduled_for.between(_instant(since) - DRIFT, end + DRIFT)
    rows = conn.execute(select(runs.automation_id, _raw(runs.slot), runs.account).where(runs.owner_id == owner, near))
    return {(automation_id, slot, account.lower()) for automation_id, slot, account in rows}


def _projected(
    conn: Connection,
    ctx: Context,
    start: datetime,
    end: datetime,
    automation: str | None,
    spellings: set[str],
    known: Directory,
) -> Iterator[Slot]:
    """The slots that the scheduler has not reached, by the rules that it will apply."""
    row = automations.c
    live = select(row.id, row.timetable, row.run_accounts, row.armed_at, row.next_slot)
    live = live.where(row.owner_id == ctx.owner, row.next_slot < end + DRIFT)
    if automation:
        live = live.where(row.id == automation)
    if spellings:
        live = live.where(row.id.in_(_posting_to(ctx.owner, spellings)))
    oldest = clock.now() - timedelta(minutes=ctx.functions.scheduler.lookback_minutes)
    held, rows = _held(conn, ctx.owner, known), conn.execute(live).all()
    a_week = sum(len(Timetable.from_text(row[1]).times) * (1 if spellings else row[2].count("\n") + 1) for row in rows)
    if a_week * ((end - max(start, oldest)) / timedelta(weeks=1)) > MOST_SLOTS:
        raise TooManySlots([Problem("to", f"the window holds over {MOST_SLOTS:,} slots; shorten it or filter")])
    for id_, stored, run_accounts, armed_at, next_slot in rows:
        timetable, earliest = Timetable.from_text(stored), max(start, armed_at).astimezone(EPOCH.tzinfo)
        slots = instants(timetable, max(next_slot, start - timetable.jitter), end + timetable.jitter)
        for account in run_accounts.split("\n"):
            if account and spellings and account.lower() not in spellings:
                continue
            seed = seed_for(id_, account)
            ahead: State = "cancelled" if (id_, account.lower()) in held else "planned"
            for slot in slots:
                if earliest <= (due := jittered(timetable, seed, slot)) < end:
                    yield Slot(millis(due), id_, account, "", millis(slot), "missed" if due < oldest else ahead)


def _held(conn: Connection, owner: str, known: Directory) -> set[tuple[str, str]]:
    """The automatic slots that will be cancelled because their account, or every one of them, is paused."""
    automatic = select(links.automation_id, links.account).where(links.owner_id == owner, links.posting_mode == "auto")
    rows = conn.execute(automatic.where(links.automation_id.in_(_posting_to(owner, set(known.paused))))).all()
    paused = {(id_, account) for id_, account in rows if account in known.paused}
    running = {id_ for id_, account in rows if account not in known.paused}
    return paused | {(id_, "") for id_, _ in paused if id_ not in running}


def _detailed(conn: Connection, owner: str, slots: Sequence[Slot]) -> list[dict[str, Any]]:
    run_ids = [slot.run_id for slot in slots if slot.run_id]
    content = runs.content
    opening = func.coalesce(content[("slides", 0)].as_string(), content[("posts", 0)].as_string())
    shown = select(runs.id, runs.status, runs.reason, opening.label("text"), content["slide_files"].label("files"))
    shown = shown.add_columns(posts.c.accounts).outerjoin(posts, posts.c.id == runs.id)
    made = {row.id: row for batch in batches(run_ids, BATCH) for row in conn.execute(shown.where(runs.id.in_(batch)))}
    sent, named = listings.publications_of(conn, run_ids), _accounts_named(conn, owner, slots)
    found = []
    for slot in slots:
        run, own = made.get(slot.run_id), sent.get(slot.run_id, [])
        faults = (f"{pub['account']}: {pub['reason']}" for pub in own if pub["status"] == "failed")
        one_off = run.accounts.split("\n") if run and run.accounts else []
        intended = [slot.account] if slot.account else named[slot.automation_id]
        found.append(
            {
                "automation_id": slot.automation_id,
                "account": slot.account or None,
                "accounts": one_off or [pub["account"] for pub in own] or intended,
                "slot": slot.slot and clock.iso(_instant(slot.slot)),
                "scheduled_for": clock.iso(_instant(slot.at)),
                "state": slot.state,
                "run_id": slot.run_id or None,
                "status": run and run.status,
                "reason": (run.reason or " ".join(faults) or None) if run else None,
                "text": run and run.text,
                "thumbnail": next((keys[0] for keys in (run.files or {}).values() if keys), None) if run else None,
            }
        )
    return found


def _accounts_named(conn: Connection, owner: str, slots: Sequence[Slot]) -> dict[str, list[str]]:
    ids, named = sorted({slot.automation_id for slot in slots}), defaultdict(list)
    names = {each: account.name for account in accounts.directory(conn, owner).accounts for each in account.spellings}
    for batch in batches(ids, BATCH):
        some = links.automation_id.in_(batch)
        for id_, account in conn.execute(
            select(links.automation_id, links.account).where(links.owner_id == owner, some)
        ):
            named[id_].append(names.get(account, account))
    return named
