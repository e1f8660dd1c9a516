"""One-off posts: add, change, move, publish now and cancel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, update

from slotcast.accounts.reach import Reach
from slotcast.actions import decisions
from slotcast.actions.idempotency import Saved, keep, once
from slotcast.actions.one_offs import post_saving, queue_accounts
from slotcast.actions.one_offs.post_media import NOTHING, Files, MediaSaver, media_saver
from slotcast.checks.posts import Entry, Names, day_problems, past, platform_problems
from slotcast.choices import Action, Bar, Standing
from slotcast.content.model import content_of, digest, version_of
from slotcast.content.threads import stays_draft
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import one_offs, queue_line, queues
from slotcast.lifecycle.change import STOPPED, Change, is_out
from slotcast.lifecycle.withdrawals import changing
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.moments import DateOrder, read_moment
from slotcast.schemas.platforms import platform_named
from slotcast.schemas.post import ORIGINAL, Attached, Post, read_options
from slotcast.schemas.problems import parsed
from slotcast.schemas.spellings import read_zone
from slotcast.schemas.views import Notes
from slotcast.schemas.zones import load_zone
from slotcast.store import automations
from slotcast.store.posts import PostRow, row_of
from slotcast.store.states import WORKING, RunStatus
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem, gathering
from slotcast.support.reasons import Code, Reason
from slotcast.views import listings

CANCELLED = Reason(Code.CANCELLED, "Cancelled by a person.")
CALLED_OFF = {RunStatus.CANCELLED, RunStatus.SKIPPED}
MOST_EVERGREEN_DAYS = 3_650
_NEEDS_QUEUE = "has to name a queue, since only a queued post can go to the top or be evergreen"


@dataclass(frozen=True)
class When:
    """At most one of `at`, `next_slot` and `now`. For a post that exists, whatever is left out stays as it is."""

    at: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    next_slot: str | None = None  # an automation's id
    top: bool = False  # of the queue that `next_slot` names
    evergreen_days: int | None = None  # in that queue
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
        if (self.top or checked_days(self.evergreen_days)) and not self.next_slot:
            raise InputError([Problem("next_slot", _NEEDS_QUEUE)])
        zone = checked_zone(self.timezone)
        if self.at == "" and self.draft is False:
            raise InputError([Problem("at", "is empty; give a time, or save the post as a draft")])
        if not self.at:
            return clock.now().replace(microsecond=0) if self.now else None
        at = checked_moment(self.at, zone, self.date_order)
        if at <= clock.now():
            raise InputError([past(at)])
        return at


def split(given: Mapping[str, Any]) -> tuple[dict[str, Any], When]:
    """A command's options or a request's body, as the post's fields and its time. None is left out."""
    fields = {name: value for name, value in given.items() if value not in (None, ())}
    timing = {name: fields.pop(name) for name in When.__annotations__ if name in fields}
    return fields, When(**timing)


def checked_zone(name: str | None) -> str | None:
    try:
        return read_zone(name) if name else None
    except ValueError as error:
        raise InputError([Problem("timezone", str(error))]) from None


def checked_days(days: int | None) -> int | None:
    if days is not None and not 1 <= days <= MOST_EVERGREEN_DAYS:
        raise InputError([Problem("evergreen_days", f"must be from 1 to {MOST_EVERGREEN_DAYS:,} days")])
    return days


def checked_moment(written: str, zone: str | None, order: DateOrder | None, field: str = "at") -> datetime:
    try:
        return read_moment(written, load_zone(zone) if zone else None, order)
    except ValueError as error:
        raise InputError([Problem(field, str(error))]) from None


def post_version(run: Run, row: PostRow) -> str:
    """Names all that a person can change about a post, so that no save undoes one that they have not seen."""
    state = [run.scheduled_for and clock.iso(run.scheduled_for), run.approved_at is None, run.status in CALLED_OFF]
    return digest([version_of(content_of(run)), row.accounts, row.spec, row.attached, state])[:8]


@needs(Role.WRITER)
@once
def add(ctx: Context, given: Mapping[str, Any], when: When, files: Files = ()) -> Saved:
    """`given` has the fields of a Post. With no time, or with an idea, it is a draft, as is every writer's."""
    id_, zone = token_hex(10), None
    if not ctx.actor.may(Role.REVIEWER):
        when = replace(when, now=False, draft=True)
    if when.next_slot:
        with ctx.db.connect() as conn:
            _require_may_take(conn, ctx, when.next_slot)
            automation = automations.get(conn, ctx.owner, when.next_slot).automation
        given, zone = {**given, "accounts": given.get("accounts") or automation.accounts}, automation.schedule.timezone
        if automation.is_queue and not given.get("options"):
            given = {**given, "options": automation.options.model_dump(exclude_defaults=True)}
    with media_saver(ctx, id_) as saver:
        post, at, attached, names = _read(saver, given, when, files)
        if post.idea and when.now:
            raise InputError([Problem("idea", "stays a draft until you have seen what the model wrote; leave out now")])
        zone = zone or checked_zone(when.timezone) or "UTC"
        entry = Entry(id_, post, attached, at, bool(when.draft or post.idea or not when.given), zone)
        with changing(ctx) as change:
            entry, slot = _placed(change, entry, when, names)
            post_saving.insert(change, [entry], id_)
            change.conn.execute(update(posts).where(posts.c.id == id_).values(slot_of=when.next_slot, slot=slot))
            entry = _in_line(change, entry)
            _keep(change, entry)
    return Saved(id_, [_summary(entry), *change.notes])


@needs(Role.WRITER)
@once
def edit(
    ctx: Context,
    ref: str,
    given: Mapping[str, Any],
    when: When,
    files: Files | None = None,
    version: str | None = None,
) -> Saved:
    """Change what it says, shows or when. Whatever PostFast holds is withdrawn, and the worker sends it afresh."""
    with ctx.db.connect() as conn:
        seen = find(conn, ctx.owner, ref)
        Reach(conn, ctx).require_run(seen.id)
        if when.next_slot:
            _require_may_take(conn, ctx, when.next_slot)
        row = row_of(conn, seen.id)
    _require_version(seen, row, version)
    given = given if files is None else {"alts": [], **given}  # the old ones describe other files
    _, at, attached, names = _read(MediaSaver(ctx, row.folder), given, when, files, Entry.of(seen, row))
    with changing(ctx) as change:
        now = decisions.lock_run(change, row.id)
        run = now.run
        _require_version(run, row_of(change.conn, run.id), version, row)
        old = Entry.of(run, row)
        entry = replace(old, post=_parsed(given, old.post.model_dump()), attached=attached)
        draft = _stays_draft(run, entry, when)
        undated = draft and when.at == "" and not when.given
        entry = replace(entry, at=None if undated else at or old.at, draft=draft)
        if _needs_nothing(now, old, entry, when):
            return Saved(run.id, [f"Nothing changed. {_summary(old)}"])
        if not when.given and (queue := queue_line.queue_of(change.conn, run.id)):
            # One that was stopped returns to its place in line, where it gets a new time.
            entry = replace(entry, queue=queue, at=None if run.status in STOPPED else entry.at)
        _require_changeable(now, old, entry, when)
        if when.given or undated:
            one_offs.give_back(change, row)
            when = _out_of_line(change, run.id, when)
        entry, slot = _placed(change, replace(entry, timezone=checked_zone(when.timezone) or old.timezone), when, names)
        taken = {"slot_of": when.next_slot, "slot": slot} if when.given or undated else {}
        change.conn.execute(update(posts).where(posts.c.id == run.id).values(post_saving.columns_for(entry) | taken))
        post_saving.restart(change, [(now, entry, post_saving.content_for(entry))])
        entry = _in_line(change, entry)
        _keep(change, entry)
    return Saved(run.id, [_summary(entry), *change.notes])


@needs(Role.REVIEWER)
def cancel(ctx: Context, refs: Sequence[str]) -> Notes:
    """All of them or none."""
    with changing(ctx) as change:
        ids = dict.fromkeys(find(change.conn, ctx.owner, ref).id for ref in refs)
        stopped = [decisions.stop(change, id_, CANCELLED, status=RunStatus.CANCELLED) for id_ in ids]
    return Notes.of(*(Note(f"Cancelled {run.label}.", decisions.undo_of(run)) for run in stopped), *change.notes)


def find(conn: Connection, owner: str, ref: str) -> Run:
    try:
        run = listings.find_run(conn, owner, ref)
    except NotFoundError:
        raise NotFoundError(Note(f"There is no post {ref!r}.", Step.POSTS())) from None
    if run.automation_id is not None:
        raise NotFoundError(Note(f"{run.id} is a run of {run.automation_id}, not a one-off post.", Step.SHOW(run.id)))
    return run


def _require_may_take(conn: Connection, ctx: Context, automation_id: str) -> None:
    """Even a draft would take the slot from another post."""
    ctx.actor.require(Role.REVIEWER, "give a post a slot (next_slot) in place of a time")
    Reach(conn, ctx).require_automation(automation_id)


def _require_version(run: Run, row: PostRow, version: str | None, checked: PostRow | None = None) -> None:
    """`checked` is the row that the change was checked against before the lock."""
    if row != (checked or row) or (version and version != post_version(run, row)):
        raise ConflictError(f"Post {run.id} has changed since you saw it. Nothing was saved; look at it again.")


def _keep(change: Change, entry: Entry) -> None:
    def version() -> str:
        return post_version(records.lock(change.conn, entry.id), row_of(change.conn, entry.id))

    keep(change.conn, change.ctx, entry.id, version, [_summary(entry), *change.notes])


def _read(
    saver: MediaSaver, given: Mapping[str, Any], when: When, files: Files | None, old: Entry | None = None
) -> tuple[Post, datetime | None, Attached, Names]:
    """The post, its time and its media. A fault in one part does not hide those of the others."""
    found, at = list[Problem](), None
    with gathering(found):
        at = when.instant()
    post = _sound_parts(given, old.post.model_dump() if old else {}, found)
    if post.accounts:
        with saver.ctx.db.connect() as conn:
            Reach(conn, saver.ctx).require(post.accounts)
    names = Names.of(saver.ctx, post.accounts)
    with gathering(found):
        post = names.addressed(post)
    platforms = names.platforms(post.accounts)
    attached = old.attached if old and files is None else Attached(images={ORIGINAL: [""] * len(files or ())})
    with gathering(found):  # if the files are refused, the blanks above stand for them
        if files is not None:
            attached = saver.attach(files, platforms, post.options, old.attached if old else NOTHING)
        elif old and (post.accounts, post.options) != (old.post.accounts, old.post.options):
            attached = saver.fit(attached, platforms, post.options)
    if found:
        faulty = {problem.root for problem in found} | ({"text"} if given.get("idea") else set())
        rest = platform_problems(Entry("", post, attached, at, draft=when.draft is not False), names)
        raise InputError([*found, *(problem for problem in rest if problem.root not in faulty)])
    return post, at, attached, names


def _sound_parts(given: Mapping[str, Any], before: Mapping[str, Any], found: list[Problem]) -> Post:
    """The post without its faulty fields, whose problems go into `found`."""
    fields, addressed = dict(given), True
    for _ in range(len(fields) + 2):
        try:
            post = _parsed(fields, before)
            return post if addressed else post.model_copy(update={"accounts": []})
        except InputError as error:
            found += error.problems
            faulty = {problem.root for problem in error.problems}
            fields = {name: value for name, value in fields.items() if name not in faulty}
            if "accounts" in faulty:
                fields["accounts"], addressed = ["threads:@anyone"], False
    raise InputError(dict.fromkeys(found))


def _parsed(given: Mapping[str, Any], before: Mapping[str, Any]) -> Post:
    """The post with these changes. A new idea replaces the text, and a new text replaces the idea."""
    if given.get("text") and given.get("idea"):
        raise InputError([Problem("idea", "give your own text or an idea for the model, not both")])
    if isinstance(given.get("options"), list | tuple):
        given = {**given, "options": read_options(given["options"])}
    dropped = (
        {"text": "", "replies": [], "text_for": {}} if given.get("idea") else {"idea": ""} if given.get("text") else {}
    )
    if isinstance(given.get("text_for"), Mapping):  # one that is left out stays, and an empty one is taken back
        changed = {platform_named(name) or name: texts for name, texts in given["text_for"].items()}
        merged = {**before.get("text_for", {}), **changed}
        given = {**given, "text_for": {name: texts for name, texts in merged.items() if texts and texts != [""]}}
    return parsed(Post, {**before, **dropped, **given} | dict.fromkeys(dropped.keys() & {"text", "idea"}, ""))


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
    if run.status in CALLED_OFF and run.code != Code.QUEUE_PAUSED and when.draft is None and not when.now:
        raise ConflictError(Note(f"Post {run.id} is {run.status}.", Step.SCHEDULE_POST(run.id)))
    if not (new.draft or when.given or (new.queue and not new.at)):
        if old.at is None:
            raise InputError([Problem("at", "the post has no time yet; give one")])
        on_its_way = now.going and clock.now() - old.at < timedelta(minutes=old.settings.max_late_minutes)
        if not (run.ahead or on_its_way):
            raise InputError([past(old.at)])


def _placed(change: Change, entry: Entry, when: When, names: Names) -> tuple[Entry, datetime | None]:
    """The entry at its final time, checked against everything else, and the slot that it took."""
    if stays_draft(entry.content, list(map(names.account, entry.post.accounts))):
        entry = replace(entry, draft=True)
    post_saving.require_running(change, [entry])
    slot = None
    if when.next_slot and queues.ids(change.conn, change.ctx.owner, among=[when.next_slot]):
        queues.join(change, when.next_slot, entry.id, when.top, when.evergreen_days)
        entry = replace(entry, at=None, queue=when.next_slot)
    elif when.top or when.evergreen_days:
        raise InputError([Problem("next_slot", _NEEDS_QUEUE)])
    elif when.next_slot:
        slot, at = one_offs.take(change, when.next_slot, entry.id)
        entry = replace(entry, at=at)
    if problems := [*platform_problems(entry, names), *day_problems(change.conn, change.ctx.owner, [entry])]:
        raise InputError(problems)
    change.notes += post_saving.warnings(change, [entry])
    return entry, slot


def _out_of_line(change: Change, post_id: str, when: When) -> When:
    """A post that goes from one place in a queue to another stays evergreen."""
    days = queues.leave(change, post_id)
    if days and when.next_slot and queues.ids(change.conn, change.ctx.owner, among=[when.next_slot]):
        return replace(when, evergreen_days=when.evergreen_days or days)
    change.notes += ["It has left its queue, so it is no longer evergreen."] if days else []
    return when


def _in_line(change: Change, entry: Entry) -> Entry:
    """The saved entry, at the time that its queue gives it. Only then can its day be checked."""
    if (queue := entry.queue) is None:
        return entry
    queue_accounts.arrange_within_limits(change, apart_from=entry.id)
    entry = replace(entry, at=records.lock(change.conn, entry.id).scheduled_for)
    own = automations.get(change.conn, change.ctx.owner, queue).automation.accounts
    others = not set(entry.post.accounts) <= set(own)  # the queue's own were checked with its schedule
    if others and (problems := list(day_problems(change.conn, change.ctx.owner, [entry]))):
        raise InputError(problems)
    return entry


def _summary(entry: Entry) -> str:
    time = f" for {clock.show(entry.at)}" if entry.at else ""
    if entry.unwritten:
        return f"Post {entry.id} is a draft{time}. The worker has the model write it, and it then waits for you."
    if entry.draft:
        return f"Post {entry.id} is a draft{time}. It goes out only once it is approved or scheduled."
    if entry.at is None:
        return f"Post {entry.id} waits in its queue. It gets a time once nothing is paused and the queue has slots."
    if entry.at > clock.now() + work.POST_LEAD:
        return f"Post {entry.id} is scheduled{time}. A worker has to run in the week before, to hand it over."
    if entry.at > clock.now():
        return f"Post {entry.id} is scheduled{time}."
    return f"Post {entry.id} goes out as soon as it can."
