"""Listing automations, each with its next post and its last result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import Connection, Row, func, select

from slotcast.accounts.reach import Reach
from slotcast.checks.obstacles import Survey
from slotcast.content import uses
from slotcast.context import Context
from slotcast.lifecycle import queue_line
from slotcast.runs.planning import runs_at
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Advised, Sentence, Time, View
from slotcast.slots import Timetable, next_instant
from slotcast.store.automations import WITH_SPECS, Stored
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import MILLISECOND, automations, publications, runs
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.reasons import Code
from slotcast.views.listings import lingers, publications_of
from slotcast.views.states import State, state_of

WIDEST_JITTER = timedelta(hours=12)
BATCH = 1000
RUN_FACTS = runs.c["id", "automation_id", "account", "slot", "scheduled_for", "status", "reason", "created_at"]


class Summary(View):
    id: str
    name: str = ""
    kind: str | None = None
    status: str = Field(default="damaged", description="live, paused, or damaged if its stored settings cannot be read")
    posting_mode: str | None = None
    accounts: list[str] = Field(default=[])
    timezone: str | None = None
    next_slot: Time | None = None
    live: bool = Field(description="Whether it posts now, counting every kind of pause")
    version: int


class LastRun(View):
    id: str
    status: str
    state: State
    reason: str | None
    scheduled_for: Time | None


class Card(Summary, Advised):
    last_run: LastRun | None
    remaining: int | None = Field(default=None, description="Unused scripts or hooks; null if they never run out")
    obstacles: list[Sentence] = Field(default=[], description="What would make a live automation's next post fail")
    queued: int | None = Field(default=None, description="The posts that wait in it, if it is a queue")
    needs_approval: bool = Field(default=False, description="In review mode, and in auto mode with themes")
    runs_a_slot: int = Field(default=1, description="With `per_account`, one for each account")


class Outlook(NamedTuple):
    stored: Stored
    near: Sequence[Row[Any]]  # its runs that may still be ahead, which overrule its timetable


def page(
    ctx: Context,
    after: str = "",
    limit: int | None = None,
    live_only: bool = False,
    offset: int = 0,
    ids: Sequence[str] | None = None,
) -> list[Stored]:
    mine = WITH_SPECS.where(automations.c.owner_id == ctx.owner, automations.c.id > after)
    if ids is not None:
        mine = mine.where(automations.c.id.in_(ids))
    if live_only:
        mine = mine.where(automations.c.armed_at.is_not(None))
    with ctx.db.connect() as conn:
        mine = mine.where(Reach(conn, ctx).automation()).order_by(automations.c.id)
        return [Stored.of(row) for row in conn.execute(mine.limit(limit).offset(offset))]


def with_runs(conn: Connection, owner: str, found: Sequence[Stored]) -> list[Outlook]:
    out = select(func.count()).where(publications.c.run_id == runs.c.id, publications.c.status == PubStatus.PUBLISHED)
    recent = select(*RUN_FACTS, out.scalar_subquery().label("published"))
    since = clock.now() - WIDEST_JITTER
    recent = recent.where(runs.c.owner_id == owner)
    moved_on = recent.where(runs.c.placed_at.is_not(None), runs.c.slot <= since, runs.c.scheduled_for > since)
    near: dict[str, list[Any]] = defaultdict(list)
    for ids in batches([stored.id for stored in found], BATCH):
        for run in conn.execute(recent.where(runs.c.automation_id.in_(ids), runs.c.slot > since)).all():
            near[run.automation_id].append(run)
    for run in conn.execute(moved_on).all():
        near[run.automation_id].append(run)
    return [Outlook(stored, near[stored.id]) for stored in found]


def summaries(ctx: Context, ids: Sequence[str] | None = None, live_only: bool = False) -> Iterator[Summary]:
    """In order of id, read a page at a time."""
    after = ""
    while found := page(ctx, after, BATCH, live_only, ids=ids):
        outlooks = ctx.db.call(with_runs, ctx.owner, found)
        yield from (summary(*outlook) for outlook in outlooks)
        after = found[-1].id


def summary(stored: Stored, near: Sequence[Row[Any]]) -> Summary:
    heading = stored.heading
    upcoming = next_post(Outlook(stored, near)) if heading and stored.live else None
    return Summary(
        id=stored.id, next_slot=upcoming, live=stored.live, version=stored.version, **vars(heading) if heading else {}
    )


def cards(ctx: Context, limit: int, offset: int = 0, ids: Sequence[str] | None = None) -> list[Card]:
    """Summaries, each with its obstacles, last result, and scripts or hooks left (None if they never run out)."""
    listed, now = page(ctx, limit=limit, offset=offset, ids=ids), clock.now()
    found = []
    with ctx.db.connect() as conn:
        outlooks = with_runs(conn, ctx.owner, listed)
        survey, results = Survey(conn, ctx), _last_results(conn, ctx.owner, outlooks)
        for stored, near in outlooks:
            card = Card(id=stored.id, live=stored.live, version=stored.version, last_run=results.get(stored.id))
            if automation := stored.readable:
                card = card.model_copy(update=dict(summary(stored, near)))
                card.remaining = uses.remaining(conn, ctx.owner, automation, now)
                card.obstacles = list(survey.obstacles(automation)) if stored.live else []
                card.needs_approval = needs_approval(automation)
                card.runs_a_slot = len(automation.run_accounts_named(""))
                if automation.is_queue:
                    card.queued = len(queue_line.read(conn, ctx.owner, stored.id).waiting)
            found.append(card)
    return found


def needs_approval(automation: Automation) -> bool:
    return automation.posting_mode == "review" or (
        automation.posting_mode == "auto" and bool(automation.content.themes)
    )


def next_post(outlook: Outlook) -> datetime | None:
    """None also if its stored timetable cannot be read, which the scheduler reports."""
    try:
        return _next_post(*outlook, Timetable.from_text(outlook.stored.timetable))
    except (KeyError, ValueError):
        return None


def _next_post(stored: Stored, near: Sequence[Row[Any]], timetable: Timetable) -> datetime | None:
    """The time of the next post. Where a slot has a run, the run decides: its time, or none if it is stopped or out."""
    now, jitter = clock.now(), timetable.jitter
    taken = {(run.slot, run.account.lower()) for run in near}
    standing = [run for run in near if run.status not in {RunStatus.SKIPPED, RunStatus.CANCELLED} and not run.published]
    soonest = min((run.scheduled_for for run in standing if run.scheduled_for > now), default=None)
    slot = next_instant(timetable, now - jitter)
    while slot and (soonest is None or slot - jitter < soonest):
        for new in runs_at("", stored.id, "", stored.run_accounts, timetable, slot):
            if new.scheduled_for > now and (slot, new.account.lower()) not in taken:
                soonest = min(new.scheduled_for, soonest or new.scheduled_for)
        slot = next_instant(timetable, slot + MILLISECOND)
    return soonest


def _last_results(conn: Connection, owner: str, listed: Sequence[Outlook]) -> dict[str, LastRun]:
    """Each automation's latest result: from its last past slot, a post made by hand, or a run that ended early."""
    now, ended = clock.now(), (RunStatus.POSTED, RunStatus.FAILED)
    own = select(runs.c.id).where(runs.c.owner_id == owner, runs.c.automation_id == automations.c.id).limit(1)
    past = own.where(runs.c.slot <= now, runs.c.code.is_distinct_from(Code.LEFT_OUT)).order_by(runs.c.slot.desc())
    # As an expression, which keeps SQLite off the index of statuses, where nearly every run is posted.
    undated = own.where(runs.c.slot.is_(None), (runs.c.status + "").in_(ended))
    undated = undated.order_by(func.coalesce(runs.c.approved_at, runs.c.created_at).desc())
    latest = select(past.scalar_subquery(), undated.scalar_subquery())
    latest = latest.where(automations.c.owner_id == owner, automations.c.id.in_([each.stored.id for each in listed]))
    ids = [id_ for pair in conn.execute(latest).all() for id_ in pair if id_]
    candidates = [*conn.execute(select(*RUN_FACTS).where(runs.c.id.in_(ids)))]
    candidates += [run for each in listed for run in each.near if run.slot > now and run.status in ended]
    pubs, dated = publications_of(conn, [run.id for run in candidates]), []
    for run in candidates:
        state = state_of(run.status, {pub.status for pub in pubs[run.id]}, lingers(pubs[run.id]))
        if state in {"published", "failed"} or run.slot is None or run.slot <= now:
            due = min(run.scheduled_for or run.created_at, now)
            at = max(filter(None, (pub.published_at for pub in pubs[run.id])), default=due)
            dated.append((at, run.automation_id, LastRun(**run._asdict(), state=state)))
    return {id_: result for _, id_, result in sorted(dated, key=lambda each: each[0])}
