"""Saving an import so that it can be undone as a whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import delete, insert, select, update

from slotcast import choices
from slotcast.actions import decisions
from slotcast.actions.one_offs import post_saving, posts, queue_accounts
from slotcast.actions.one_offs.post_plans import Plan
from slotcast.actions.one_offs.post_repeats import Stored, fields_of, stored_posts, with_fields
from slotcast.checks.posts import Entry
from slotcast.choices import Action, Standing
from slotcast.context import Context, Role, needs
from slotcast.jobs import queue
from slotcast.lifecycle import queues
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.withdrawals import changing
from slotcast.runs import records, work
from slotcast.schemas.post import Attached
from slotcast.schemas.views import Notes, Time, View
from slotcast.store import bulk
from slotcast.store.database import reason_columns
from slotcast.store.media import run_folder
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import imports, queued
from slotcast.store.tables.one_offs import posts as post_rows
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted, some_of
from slotcast.support.errors import NotFoundError

KEPT = 20  # imports of each owner


class PastImport(View):
    id: str
    name: str = Field(description="Of its file")
    created_at: Time
    added: int
    updated: int


class Rewrite(NamedTuple):
    entry: Entry
    row: dict[str, Any]
    content: dict[str, Any]

    @staticmethod
    def of(entry: Entry, origin: list[Any]) -> "Rewrite":
        row = {"id": entry.id, "origin": origin, **post_saving.columns_for(entry)}
        return Rewrite(entry, row, post_saving.content_for(entry))


class Updates(NamedTuple):
    rewrites: list[Rewrite]
    changes: dict[str, Any]  # by post, what undoing needs


def updates_for(ctx: Context, plan: Plan) -> Updates:
    """This takes seconds for a large sheet, so call it before taking the lock that direct posts wait for."""
    rewrites, changes = [], {}
    for before, corrected, told, _ in plan.corrections:
        entry = replace(corrected, attached=_moved(ctx, corrected.attached, before.folder))
        rewrites.append(Rewrite.of(entry, [*before.origin[:3], told]))
        changes[entry.id] = {
            "before": _snapshot(before.entry()),
            "after": _snapshot(entry),
            "origin": before.origin,
            "cancelled": before.cancelled,
        }
    return Updates(rewrites, changes)


def save(change: Change, name: str, plan: Plan, updates: Updates) -> None:
    """The import's id is the folder that its new posts share."""
    conn, owner, changes = change.conn, change.ctx.owner, updates.changes
    post_saving.insert(change, plan.new, plan.saver.folder, plan.told)
    for each in plan.new:
        if each.queue:
            queues.join(change, each.queue, each.id, evergreen_days=each.evergreen_days, rests_until=each.rests_until)
    _rewrite(change, _lock(change, list(changes)), updates.rewrites)
    queue_accounts.arrange_within_limits(change)
    row = {"id": plan.saver.folder, "owner_id": owner, "name": name, "created_at": clock.now(), "changes": changes}
    conn.execute(insert(imports).values(row | {"added": len(plan.new), "updated": len(changes)}))
    old = select(imports.c.id).where(imports.c.owner_id == owner).order_by(imports.c.created_at.desc()).offset(KEPT)
    conn.execute(delete(imports).where(imports.c.id.in_(old), imports.c.id != row["id"]))


@needs(Role.WRITER, everywhere=True)
def list_imports(ctx: Context) -> list[PastImport]:
    """Those that can be undone, the latest first."""
    query = select(*imports.c[tuple(PastImport.model_fields)]).where(imports.c.owner_id == ctx.owner)
    return list(map(PastImport.model_validate, ctx.db.rows(query.order_by(imports.c.created_at.desc()))))


@needs(Role.REVIEWER, everywhere=True)
def undo(ctx: Context, id_: str) -> Notes:
    """Cancel the posts that it added or brought back, and put back those that it changed, unless a person has since."""
    with changing(ctx) as change:
        own = (imports.c.owner_id == ctx.owner) & (imports.c.id == id_)
        if (changes := change.conn.scalar(delete(imports).where(own).returning(imports.c.changes))) is None:
            raise NotFoundError(Note(f"There is no import {id_!r} to undo.", Step.IMPORTS()))
        touched = [post for post in stored_posts(change.conn, ctx.owner) if post.folder == id_ or post.id in changes]
        standings = _lock(change, [post.id for post in touched])
        stopping, restored, left = [], [], []
        for post in (each for each in touched if not each.cancelled):
            now, made = standings[post.id], changes.get(post.id)
            if made is None or made["cancelled"]:
                stopping.append(now)
            elif post.changeable and _snapshot(post.entry()) == made["after"]:
                restored.append(Rewrite.of(_as_before(post, made["before"]), made["origin"]))
            else:
                left.append(post.id)
        _rewrite(change, standings, restored)
        left += (out := [now.run.id for now in stopping if choices.Bar.ALL_OUT in now.bars])
        _cancel(change, [now for now in stopping if choices.Bar.ALL_OUT not in now.bars])
    done = f"Cancelled {counted(len(stopping) - len(out), 'post')}"
    done += f", and put back {len(restored):,}" if restored else ""
    rest = [f"Left {counted(len(left), 'post')} that went out or changed since: {some_of(left)}."] if left else []
    return Notes.of(f"{done}.", *rest, *change.notes)


def _lock(change: Change, ids: list[str]) -> dict[str, Standing]:
    found = [run for some in batches(sorted(ids)) for run in change.lock_runs(runs.c.id.in_(some))]
    return choices.standings(change.conn, change.ctx, found)


def _rewrite(change: Change, standings: dict[str, Standing], rewrites: Sequence[Rewrite]) -> None:
    """A sheet never changes a stored post's time, so a queued one keeps its place."""
    if not (changed := [(standings[entry.id], entry, content) for entry, _, content in rewrites]):
        return
    for now, *_ in changed:
        if now.pubs or now.role < Role.REVIEWER:  # without a publication, only the actor's role can bar it
            now.require(Action.MOVE)
    post_saving.require_running(change, [each.entry for each in rewrites])
    bulk.update_each(change.conn, post_rows, list(rewrites[0].row), [list(each.row.values()) for each in rewrites])
    in_line = [(entry.id, entry.evergreen_days) for _, entry, _ in changed if entry.queue]
    bulk.update_each(change.conn, queued, ("id", "evergreen_days"), in_line)
    post_saving.restart(change, changed)
    queues.touch_all(change)


def _cancel(change: Change, standings: Sequence[Standing]) -> None:
    """Those that no worker has touched go in bulk, since there may be many thousands."""
    idle = []
    slotted = set(change.conn.scalars(select(post_rows.c.id).where(post_rows.c.slot_of.is_not(None))))
    for now in standings:
        waits = now.run.status in {RunStatus.DRAFT, RunStatus.ACCEPTED} and not now.bar(Action.SKIP)
        if waits and now.own_words and not now.pubs and now.run.id not in slotted:
            idle.append(now.run)
        else:
            decisions.stop(change, now.run.id, posts.CANCELLED, status=RunStatus.CANCELLED)
    ids, values = [run.id for run in idle], {"status": RunStatus.CANCELLED, **reason_columns(posts.CANCELLED)}
    for some in batches(ids):
        change.conn.execute(update(runs).where(runs.c.id.in_(some)).values(values))
    queue.cancel(change.conn, *(work.job_of(run).id for run in idle))
    records.note_each(change.conn, change.ctx.owner, ids, "cancelled: Its import was undone.")


def _moved(ctx: Context, attached: Attached, folder: str) -> Attached:
    """A post's files live as long as its own folder does."""

    def copied(key: str) -> str:
        if (own := f"{run_folder(ctx.owner, folder)}/{key.rpartition('/')[2]}") != key:
            ctx.media.put(own, ctx.media.get(key))
        return own

    images = {shape: list(map(copied, keys)) for shape, keys in attached.images.items()}
    video, replies = attached.video and copied(attached.video), [_moved(ctx, each, folder) for each in attached.replies]
    return attached.model_copy(update={"images": images, "video": video, "replies": replies})


def _snapshot(entry: Entry) -> dict[str, Any]:
    said = {"spec": fields_of(entry.post), "draft": entry.draft, "mark": post_saving.mark(entry.at, entry.post.text)}
    return post_saving.columns_for(entry) | said | ({"evergreen": entry.evergreen_days} if entry.queue else {})


def _as_before(post: Stored, before: dict[str, Any]) -> Entry:
    entry = with_fields(post.entry(), dict.fromkeys(post.fields) | before["spec"])
    attached = Attached.model_validate(before["attached"])
    return replace(entry, draft=before["draft"], attached=attached, evergreen_days=before.get("evergreen"))
