"""Queues: listing them, reordering their posts, and making a post evergreen."""

from itertools import islice
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, update

from slotcast.accounts.reach import Reach
from slotcast.actions import decisions
from slotcast.actions.one_offs import post_list, queue_accounts
from slotcast.actions.one_offs.post_list import PostState
from slotcast.actions.one_offs.posts import checked_days, find
from slotcast.choices import Action
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import queue_line, queues
from slotcast.lifecycle.change import STOPPED, Change
from slotcast.lifecycle.queue_line import Line
from slotcast.lifecycle.withdrawals import changing
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.schemas.views import Notes, Time, View
from slotcast.slots import Timetable
from slotcast.store import automations as store
from slotcast.store import bulk
from slotcast.store.automations import Stored
from slotcast.store.tables.one_offs import queued
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem

Position = Literal["top", "up", "down", "end"] | int
FREE_SHOWN = 3


class QueueSummary(View):
    id: str
    name: str
    live: bool
    accounts: list[str]
    waiting: int = Field(description="How many posts stand in line, repeats of evergreen posts included")
    free_slots: list[Time] = Field(description="The first few that have no post")


class QueuedPost(PostState):
    position: int | None = Field(description="From 1. Null once it is too near its time to move")


class QueueState(QueueSummary):
    posts: list[QueuedPost]
    next_offset: int | None


def ids(ctx: Context) -> list[str]:
    with ctx.db.connect() as conn:
        return list(filter(Reach(conn, ctx).has_automation, queues.ids(conn, ctx.owner)))


def summaries(ctx: Context) -> list[QueueSummary]:
    own = ids(ctx)
    with ctx.db.connect() as conn:
        found = [each for each in store.by_id(conn, ctx.owner, own).values() if each.readable]
        return [_summary(conn, ctx.owner, each, queue_line.read(conn, ctx.owner, each.id)) for each in found]


def show(ctx: Context, automation_id: str, limit: int | None = None, offset: int = 0) -> QueueState:
    with ctx.db.connect() as conn:
        Reach(conn, ctx).require_automation(automation_id)
        stored = store.get(conn, ctx.owner, automation_id)
        if not stored.automation.is_queue:
            raise NotFoundError(Note(f"{stored.id} is not a queue: it makes its own posts.", Step.QUEUES()))
        line = queue_line.read(conn, ctx.owner, stored.id)
        numbered = [*((None, each) for each in line.leaving), *enumerate(line.waiting, 1)]
        page = numbered[offset:][:limit]
        states = post_list.by_id(conn, ctx, [each.id for _, each in page])
        return QueueState(
            **dict(_summary(conn, ctx.owner, stored, line)),
            posts=[
                QueuedPost(**dict(states[each.id]), position=position) for position, each in page if each.id in states
            ],
            next_offset=offset + len(page) if offset + len(page) < len(numbered) else None,
        )


def _summary(conn: Connection, owner: str, stored: Stored, line: Line) -> QueueSummary:
    automation = stored.automation
    free = queue_line.free_slots(conn, owner, stored.id, Timetable.of(automation.schedule), clock.now())
    return QueueSummary(
        id=stored.id,
        name=automation.name,
        live=stored.live,
        accounts=automation.accounts,
        waiting=len(line.waiting),
        free_slots=[each.scheduled_for for each in islice(free, FREE_SHOWN if stored.live else 0)],
    )


@needs(Role.REVIEWER)
def move(ctx: Context, ref: str, to: Position) -> Notes:
    """Only the posts between its old place and its new one change time. A repeat becomes a post like the others."""
    if isinstance(to, int) and to < 1:
        raise InputError([Problem("to", "positions count from 1; give one of those, or top, up, down or end")])
    with changing(ctx) as change:
        run, automation_id = _queued(change, ref)
        decisions.lock_run(change, run.id).require(Action.MOVE)
        waiting = queue_line.read(change.conn, ctx.owner, automation_id, lock=True).waiting
        old = next((index for index, each in enumerate(waiting) if each.id == run.id), None)
        if old is None:
            why = (
                "is too near its time, or past it, to be reordered" if run.status not in STOPPED else f"is {run.status}"
            )
            raise ConflictError(Note(f"Post {run.id} {why}.", Step.EDIT_POST(run.id)))
        others = [each for each in waiting if not each.rests_until and each.id != run.id]
        wanted = to - 1 if isinstance(to, int) else {"top": 0, "up": old - 1, "down": old + 1, "end": len(others)}[to]
        new = min(max(wanted, 0), len(others))
        order = [*others[:new], waiting[old], *others[new:]]
        places = _ascending(sorted(each.place for each in order))
        changed = [(each.id, place) for each, place in zip(order, places, strict=True) if each.place != place]
        bulk.update_each(change.conn, queued, ("id", "place"), changed)
        change.conn.execute(update(queued).where(queued.c.id == run.id).values(rests_until=None))
        if new != old:
            records.note(change.conn, run, f"Moved to number {new + 1} of {automation_id} by a person.")
        queue_accounts.arrange_within_limits(change)
    at = records.get(ctx, run.id).scheduled_for
    return Notes.of(
        f"It is number {new + 1} in {automation_id}" + (f", for {clock.show(at)}." if at else "."), *change.notes
    )


def _ascending(places: list[int]) -> list[int]:
    """A post that was brought back can share its number with another."""
    for index in range(1, len(places)):
        places[index] = max(places[index], places[index - 1] + 1)
    return places


@needs(Role.REVIEWER)
def set_evergreen(ctx: Context, ref: str, days: int | None) -> Notes:
    """From the next time that it goes out. None makes that time the last."""
    days = checked_days(days)
    with changing(ctx) as change:
        run, automation_id = _queued(change, ref)
        decisions.lock_run(change, run.id).require(Action.MOVE)
        change.conn.execute(update(queued).where(queued.c.id == run.id).values(evergreen_days=days))
    if days is None:
        return Notes.of("It goes out this once, and does not come back.", *change.notes)
    return Notes.of(f"It comes back {counted(days, 'day')} after it goes out, in an empty slot of {automation_id}.")


def _queued(change: Change, ref: str) -> tuple[Run, str]:
    run = find(change.conn, change.ctx.owner, ref)
    if (automation_id := queue_line.queue_of(change.conn, run.id)) is None:
        raise ConflictError(Note(f"Post {run.id} is in no queue. Give it a queue's next slot.", Step.MOVE_POST(run.id)))
    return run, automation_id
