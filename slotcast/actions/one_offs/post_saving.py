"""Writing one-off posts: their rows, runs and jobs."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from slotcast.accounts import directory
from slotcast.checks import notes, x_allowances
from slotcast.checks.obstacles import ALL_PAUSED, MOST_WARNINGS, obstacles
from slotcast.checks.posts import Entry
from slotcast.choices import Standing
from slotcast.content.model import RunContent, digest
from slotcast.content.revise import in_place_of
from slotcast.context import Role
from slotcast.jobs import queue
from slotcast.lifecycle.change import Change
from slotcast.notify import reminders
from slotcast.publish import ledger
from slotcast.runs import webhook_events, work
from slotcast.runs.records import Run, note_all, note_each
from slotcast.schemas.post import OneOff, Post
from slotcast.store import bulk
from slotcast.store.database import reason_columns
from slotcast.store.posts import PostRow
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

EDITED = Reason(Code.EDITED, "The post was changed.")
_RESTARTED = ("id", "status", "scheduled_for", "content", "media_at", "approved_at", "asked_at", *reason_columns(None))


def mark(at: datetime | None, words: str) -> list[str]:
    """With an account, what makes two posts the same."""
    return [clock.iso(at) if at else "", digest(words)]


def content_for(entry: Entry) -> dict[str, Any]:
    post = entry.post
    terms = digest([post.accounts, post.options, entry.attached.every_key, entry.at and clock.iso(entry.at)])
    return entry.content.but(terms=terms).model_dump(mode="json", exclude_defaults=True)


def spec_of(post: Post) -> dict[str, Any]:
    return post.model_dump(mode="json", exclude={"text", "replies", "text_for", "accounts"}, exclude_defaults=True)


def columns_for(entry: Entry) -> dict[str, Any]:
    return {
        "accounts": entry.post.accounts,
        "spec": spec_of(entry.post),
        "attached": entry.attached.model_dump(exclude_defaults=True),
        "timezone": entry.timezone,
    }


def require_running(change: Change, entries: Sequence[Entry]) -> None:
    """Every way of saving a post passes here, so no writer's can be anything but a draft."""
    if all(entry.draft for entry in entries):
        return
    change.ctx.actor.require(Role.REVIEWER, "schedule a post")
    if change.all_paused:
        raise ConflictError(Note(ALL_PAUSED, "Meanwhile, posts can be saved only as drafts."))


def insert(change: Change, entries: Sequence[Entry], folder: str, told: Mapping[str, Any] | None = None) -> None:
    """`told` has, for each imported post, what else its row said."""
    owner, now = change.ctx.owner, clock.now()
    rows, made = [], []
    for entry in entries:
        origin: list[Any] = [
            entry.post.accounts,
            *mark(entry.at, entry.post.text or entry.post.idea),
            told[entry.id] if told else {},
        ]
        own = columns_for(entry)
        rows.append(PostRow(entry.id, owner, **own, folder=folder, origin=origin, slot_of=entry.queue, slot=None))
        run: dict[str, Any] = {"id": entry.id, "owner_id": owner, "account": "", "kind": "text"}
        run |= {"scheduled_for": entry.at, "content": content_for(entry), "created_at": now, "asked_at": now}
        run |= {"status": RunStatus.DRAFT if entry.draft and not entry.unwritten else RunStatus.ACCEPTED}
        run |= {"approved_at": None if entry.draft else now, "media_at": now if entry.attached.every_key else None}
        made.append(Run._make(map(run.get, Run._fields)))
    bulk.insert_new(change.conn, posts, PostRow._fields, rows)
    bulk.insert_new(change.conn, runs, Run._fields, made)
    note_each(change.conn, owner, [run.id for run in made], "Saved as a one-off post.")
    drafts = [run.id for run in made if run.status == RunStatus.DRAFT]
    webhook_events.runs_changed(change.conn, owner, webhook_events.Event.NEEDS_REVIEW, drafts)
    _enqueue(change, made)


def restart(change: Change, changed: Sequence[tuple[Standing, Entry, dict[str, Any]]]) -> None:
    """Give locked posts their new words and times, in bulk. Each entry comes with its `content_for`."""
    conn, owner = change.conn, change.ctx.owner
    for now, *_ in changed:
        if now.pubs:
            change.notes += ledger.write_off(conn, now.run, now.pubs)
            change.withdraw(now.run, ledger.publications_of(conn, now.run.id), EDITED)
    made, said = [_restarted(*each) for each in changed], []
    for (now, entry, _), run in zip(changed, made, strict=True):
        said.append((run.id, "Changed by a person" + (f", for {clock.show(entry.at)}." if entry.at else ".")))
        if (run.status, run.reason) != (now.run.status, now.run.reason):
            said.append((run.id, f"{run.status}: {run.reason}" if run.reason else run.status))
    note_all(conn, owner, said)
    bulk.update_each(conn, runs, _RESTARTED, list(map(attrgetter(*_RESTARTED), made)))
    for (now, *_), run in zip(changed, made, strict=True):
        webhook_events.run_moved(conn, owner, run.id, now.run.status, now.run.code, run.status, run.why)
        if now.content.sent_back and run.status == RunStatus.DRAFT:
            reminders.waiting(conn, change.ctx, run)
    queue.drop(conn, [work.post_job_id(owner, run.id) for run in made])
    _enqueue(change, made)


def _restarted(now: Standing, entry: Entry, content: dict[str, Any]) -> Run:
    old, at = now.run.content or {}, clock.now()
    if any((old.get(name) or None) != content.get(name) for name in ("posts", "posts_for")):
        content = in_place_of(now.content, RunContent(**content)).model_dump(mode="json")
    elif old.get("earlier"):
        content = content | {"earlier": old["earlier"]}
    rests = entry.draft and not entry.unwritten
    why = None if rests else Reason(Code.STARTED, "Waiting for the model." if entry.draft else "Scheduled.")
    if rests and now.content.sent_back:
        why = now.content.sent_back.answered
    values: dict[str, Any] = {"scheduled_for": entry.at, "content": content, "media_at": at}
    values |= {"approved_at": None if entry.draft else at, "asked_at": at, **reason_columns(why)}
    return now.run._replace(status=RunStatus.DRAFT if rests else RunStatus.ACCEPTED, **values)


def _enqueue(change: Change, made: Sequence[Run]) -> None:
    jobs = [work.job_of(run) for run in made if run.status == RunStatus.ACCEPTED]
    queue.enqueue(change.conn, jobs, change.ctx.functions.worker.max_attempts)


def warnings(change: Change, entries: Sequence[Entry]) -> list[str]:
    """What would stop these posts as things stand, such as a missing key or an account that PostFast lacks."""
    if not entries:
        return []
    idea = next((entry.post.idea for entry in entries if entry.unwritten), "")
    named = list(dict.fromkeys(name for entry in entries for name in entry.post.accounts))
    together = OneOff.of("", Post.model_construct(idea=idea, accounts=named), entries[0].attached, "UTC")
    mode = "review" if all(entry.draft for entry in entries) else "auto"
    found = obstacles(change.conn, change.ctx, together.model_copy(update={"posting_mode": mode}))
    known = directory.load(change.conn, change.ctx.owner)
    ways = notes.post_notes(change.conn, change.ctx, known, [(each.content, each.settings) for each in entries])
    return [*list(found)[:MOST_WARNINGS], *ways, *x_allowances.post_notes(known, (entry.post for entry in entries))]
