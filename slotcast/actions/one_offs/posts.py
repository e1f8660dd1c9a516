"""One-off posts: add, change, move, publish now and cancel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from secrets import token_hex
from typing import Any, NamedTuple

from sqlalchemy import Connection, update

from slotcast.actions import decisions
from slotcast.actions.one_offs import post_saving
from slotcast.actions.one_offs.post_media import File, MediaSaver, media_saver
from slotcast.checks.posts import Entry, Names, day_problems, past, platform_problems
from slotcast.choices import Action, Bar, Standing
from slotcast.content.model import content_of, version_of
from slotcast.context import Context
from slotcast.lifecycle import one_offs
from slotcast.lifecycle.change import Change, is_out
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import ledger
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.moments import DateOrder, read_moment
from slotcast.schemas.post import Post, parse_post, read_options
from slotcast.schemas.spellings import read_zone
from slotcast.schemas.zones import load_zone
from slotcast.store import automations
from slotcast.store.posts import PostRow, row_of
from slotcast.store.states import WORKING, RunStatus
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem
from slotcast.support.reasons import Code, Reason
from slotcast.views import listings

CANCELLED = Reason(Code.CANCELLED, "Cancelled by a person.")


@dataclass(frozen=True)
class When:
    """At most one of `at`, `next_slot` and `now`. For a post that exists, whatever is left out stays as it is."""

    at: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    next_slot: str | None = None  # an automation's id
    now: bool = False
    draft: bool | None = None

    @property
    def given(self) -> bool:
        return bool(self.at or self.next_slot or self.now)

    def instant(self) -> datetime | None:
        if sum(map(bool, (self.at, self.next_slot, self.now))) > 1:
            raise InputError([Problem("at", "give only one of a time, an automation's next slot and now")])
        if self.now and self.draft:
            raise InputError([Problem("draft", "a post that goes out now cannot be a draft; leave one of them out")])
        zone = checked_zone(self.timezone)
        if not self.at:
            return clock.now().replace(microsecond=0) if self.now else None
        at = checked_moment(self.at, zone, self.date_order)
        if at <= clock.now():
            raise InputError([past(at)])
        return at


class Saved(NamedTuple):
    id: str
    notes: list[str]


def split(given: Mapping[str, Any]) -> tuple[dict[str, Any], When]:
    """A command's options or a request's body, as the post's fields and its time. None is left out."""
    fields = {name: value for name, value in given.items() if value not in (None, ())}
    if isinstance(fields.get("options"), list | tuple):
        fields["options"] = read_options(fields["options"])
    timing = {name: fields.pop(name) for name in When.__annotations__ if name in fields}
    return fields, When(**timing)


def checked_zone(name: str | None) -> str | None:
    try:
        return read_zone(name) if name else None
    except ValueError as error:
        raise InputError([Problem("timezone", str(error))]) from None


def checked_moment(written: str, zone: str | None, order: DateOrder | None) -> datetime:
    try:
        return read_moment(written, load_zone(zone) if zone else None, order)
    except ValueError as error:
        raise InputError([Problem("at", str(error))]) from None


def add(ctx: Context, given: Mapping[str, Any], when: When, files: Sequence[File] = ()) -> Saved:
    """`given` has the fields of a Post. With no time, or with an idea, it is a draft."""
    at, zone, id_ = when.instant(), checked_zone(when.timezone), token_hex(10)
    if when.next_slot:
        with ctx.db.connect() as conn:
            automation = automations.get(conn, ctx.owner, when.next_slot).automation
        given, zone = {**given, "accounts": given.get("accounts") or automation.accounts}, automation.schedule.timezone
    post = _parsed(given, {})
    if post.idea and when.now:
        raise InputError([Problem("idea", "stays a draft until you have seen what the model wrote; leave out now")])
    names = Names.of(ctx, post.accounts)
    with media_saver(ctx, id_) as saver:
        attached = saver.attach(files, names.platforms(post.accounts), post.options)
        entry = Entry(id_, post, attached, at, bool(when.draft or post.idea or not when.given), zone or "UTC")
        with changing(ctx) as change:
            entry, slot = _placed(change, entry, when, names)
            post_saving.insert(change, [entry], id_)
            change.conn.execute(update(posts).where(posts.c.id == id_).values(slot_of=when.next_slot, slot=slot))
    return Saved(id_, [_summary(entry), *change.notes])


def edit(
    ctx: Context,
    ref: str,
    given: Mapping[str, Any],
    when: When,
    files: Sequence[File] | None = None,
    version: str | None = None,
) -> Saved:
    """Change what it says, shows or when. Whatever PostFast holds is withdrawn, and the worker sends it afresh."""
    at = when.instant()
    with ctx.db.connect() as conn:
        row = row_of(conn, find(conn, ctx.owner, ref).id)
    post = _parsed(given, row.spec | {"accounts": row.accounts})
    names, saver, attached = Names.of(ctx, post.accounts), MediaSaver(ctx, row.folder), row.settings.attached
    if files is not None:
        attached = saver.attach(files, names.platforms(post.accounts), post.options)
    elif (post.accounts, post.options) != (row.accounts, row.settings.options):
        attached = saver.fit(attached, names.platforms(post.accounts), post.options)
    with changing(ctx) as change:
        now = decisions.lock_run(change, row.id)
        run = now.run
        if row_of(change.conn, run.id) != row or (version and version != version_of(content_of(run))):
            raise ConflictError(f"Post {run.id} has changed since you saw it. Nothing was saved; look at it again.")
        old = _entry_of(run, row)
        entry = replace(old, post=_parsed(given, old.post.model_dump()), attached=attached)
        entry = replace(entry, at=at or old.at, draft=_stays_draft(run, entry, when))
        if _needs_nothing(now, old, entry, when):
            return Saved(run.id, [f"Nothing changed. {_summary(old)}"])
        _require_changeable(now, old, entry, when)
        if when.given:
            one_offs.give_back(change, row)
        entry, slot = _placed(change, replace(entry, timezone=checked_zone(when.timezone) or old.timezone), when, names)
        taken = {"slot_of": when.next_slot, "slot": slot} if when.given else {}
        change.conn.execute(update(posts).where(posts.c.id == run.id).values(post_saving.columns_for(entry) | taken))
        change.notes += ledger.write_off(change.conn, run, now.pubs)
        _restart(change, run, entry)
    return Saved(run.id, [_summary(entry), *change.notes])


def cancel(ctx: Context, refs: Sequence[str]) -> list[str]:
    """All of them or none."""
    with changing(ctx) as change:
        ids = dict.fromkeys(find(change.conn, ctx.owner, ref).id for ref in refs)
        stopped = [decisions.stop(change, id_, CANCELLED, status=RunStatus.CANCELLED) for id_ in ids]
    return [*(f"Cancelled {run.label}." for run in stopped), *change.notes]


def find(conn: Connection, owner: str, ref: str) -> Run:
    try:
        run = listings.find_run(conn, owner, ref)
    except NotFoundError:
        raise NotFoundError(Note(f"There is no post {ref!r}.", Step.POSTS())) from None
    if run.automation_id is not None:
        raise NotFoundError(Note(f"{run.id} is a run of {run.automation_id}, not a one-off post.", Step.SHOW(run.id)))
    return run


def _entry_of(run: Run, row: PostRow) -> Entry:
    post = Post.model_validate(row.spec | {"accounts": row.accounts, "text": content_of(run).text})
    return Entry(run.id, post, row.settings.attached, run.scheduled_for, run.approved_at is None, row.timezone)


def _parsed(given: Mapping[str, Any], before: Mapping[str, Any]) -> Post:
    """The post with these changes. A new idea replaces the text, and a new text replaces the idea."""
    if given.get("text") and given.get("idea"):
        raise InputError([Problem("idea", "give your own text or an idea for the model, not both")])
    dropped = {"text": ""} if given.get("idea") else {"idea": ""} if given.get("text") else {}
    return parse_post({**before, **given, **dropped})


def _stays_draft(run: Run, entry: Entry, when: When) -> bool:
    wanted = False if when.now else when.draft
    if entry.unwritten and wanted is False:
        raise ConflictError(f"The model has not written post {run.id} yet. Schedule it once you have seen it.")
    return entry.unwritten or (entry.draft if wanted is None else wanted)


def _needs_nothing(now: Standing, old: Entry, new: Entry, when: When) -> bool:
    """A request that is repeated must not withdraw a post that is on its way."""
    if Bar.NOT_FAILED not in now.bars:
        return False
    run = now.run
    waiting = run.status == RunStatus.POSTED and not is_out(now.pubs)
    if when.now and not old.draft and old.at and not run.ahead and (run.status in WORKING or waiting):
        new = replace(new, at=old.at)
    in_place = run.status in {*WORKING, RunStatus.POSTED} or (run.status == RunStatus.DRAFT and new.draft)
    return in_place and new == old and not when.next_slot


def _require_changeable(now: Standing, old: Entry, new: Entry, when: When) -> None:
    now.require(Action.MOVE)
    run = now.run
    if run.status in {RunStatus.CANCELLED, RunStatus.SKIPPED} and when.draft is None and not when.now:
        raise ConflictError(Note(f"Post {run.id} is {run.status}.", Step.SCHEDULE_POST(run.id)))
    if not (new.draft or when.given):
        if old.at is None:
            raise InputError([Problem("at", "the post has no time yet; give one")])
        if not run.ahead:
            raise InputError([past(old.at)])


def _placed(change: Change, entry: Entry, when: When, names: Names) -> tuple[Entry, datetime | None]:
    """The entry at its final time, checked against everything else, and the slot that it took."""
    post_saving.require_running(change, [entry])
    slot = None
    if when.next_slot:
        slot, at = one_offs.take(change, when.next_slot, entry.id)
        entry = replace(entry, at=at)
    if problems := [*platform_problems(entry, names), *day_problems(change.conn, change.ctx.owner, [entry])]:
        raise InputError(problems)
    change.notes += post_saving.warnings(change, [entry])
    return entry, slot


def _restart(change: Change, run: Run, entry: Entry) -> None:
    conn, now = change.conn, clock.now()
    change.withdraw(run, ledger.publications_of(conn, run.id), Reason(Code.EDITED, "The post was changed."))
    values: dict[str, Any] = {"scheduled_for": entry.at, "content": post_saving.content_for(entry), "media_at": now}
    values |= {"approved_at": None if entry.draft else now, "asked_at": now}
    records.note(conn, run, "Changed by a person" + (f", for {clock.show(entry.at)}." if entry.at else "."))
    if entry.draft and not entry.unwritten:
        work.stop(conn, run)
        records.move(conn, run, RunStatus.DRAFT, **values)
    else:
        work.start(conn, change.ctx, run, "Waiting for the model." if entry.draft else "Scheduled.", **values)


def _summary(entry: Entry) -> str:
    time = f" for {clock.show(entry.at)}" if entry.at else ""
    if entry.unwritten:
        return f"Post {entry.id} is a draft{time}. The worker has the model write it, and it then waits for you."
    if entry.draft:
        return f"Post {entry.id} is a draft{time}. It goes out only once you schedule it."
    if entry.at and entry.at > clock.now() + work.POST_LEAD:
        return f"Post {entry.id} is scheduled{time}. A worker has to run in the week before, to hand it over."
    if entry.at and entry.at > clock.now():
        return f"Post {entry.id} is scheduled{time}."
    return f"Post {entry.id} goes out as soon as it can."
