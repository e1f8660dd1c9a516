"""What a one-off post is checked against when it is saved: each platform's limits, and the rest of its day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.directory import Directory
from slotcast.checks.tiktok_drafts import Draft, draft_problems
from slotcast.context import Context
from slotcast.lifecycle.account_checks import KEY
from slotcast.lifecycle.change import NOT_GOING
from slotcast.schemas.platforms import (
    LIMITS,
    Platform,
    clip_faults,
    comment_faults,
    media_faults,
    text_faults,
    title_faults,
)
from slotcast.schemas.post import Attached, Post
from slotcast.slots import Timetable, seed_for, slots_between
from slotcast.store import automations
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.errors import Problem, SlotcastError

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Entry:
    """A post as it is about to be saved."""

    id: str
    post: Post
    attached: Attached
    at: datetime | None
    draft: bool
    timezone: str = "UTC"
    source: str = ""  # its place in a file

    @property
    def unwritten(self) -> bool:
        return bool(self.post.idea and not self.post.text)


class Names:
    """One name for each account, however it is spelt."""

    def __init__(self, known: Directory, answered: bool = False) -> None:
        self.account = cache(known.find)
        self.answered = answered  # whether PostFast listed its accounts just now
        self._spellings = {spelling for account in known.accounts for spelling in account.spellings}

    @staticmethod
    def of(ctx: Context, written: Iterable[str]) -> "Names":
        """PostFast is asked about names that are new, if it can be. Saving goes on without its answer."""
        with ctx.db.connect() as conn:
            stored = Names(directory.load(conn, ctx.owner))
        with suppress(SlotcastError):
            if not all(map(stored.has, written)) and ctx.key(KEY):
                from slotcast.accounts.client import postfast_for

                return Names(directory.refresh(ctx, postfast_for(ctx)), answered=True)
        return stored

    def has(self, written: str) -> bool:
        return written.lower() in self._spellings

    def one(self, written: str) -> str:
        return self.account(written).name.lower()

    def platforms(self, written: Iterable[str]) -> list[Platform | None]:
        return list(dict.fromkeys(self.account(name).platform for name in written))


def past(at: datetime) -> Problem:
    return Problem("at", f"{clock.show(at)} is in the past; give a later time")


def platform_problems(entry: Entry, names: Names) -> list[Problem]:
    return [Problem(field, fault, entry.source) for field, fault in dict.fromkeys(_faults(entry, names))]


def _faults(entry: Entry, names: Names) -> Iterator[tuple[str, str]]:
    post, attached = entry.post, entry.attached
    video, images = attached.video is not None, 0 if attached.video else len(attached.keys)
    if not (post.text or post.idea or attached.keys):
        yield "text", "is empty; write the post, give an idea or attach media"
    for name in post.accounts if names.answered and not entry.draft else ():
        if not names.has(name):
            yield "accounts", f"{name}: {names.account(name).fault}"
    for name, times in Counter(map(names.one, post.accounts)).items():
        if times > 1:
            yield "accounts", f"{name} is listed twice; remove one"
    targets = map(names.account, post.accounts)
    for platform, direct in dict.fromkeys((each.platform, each.direct) for each in targets if each.platform):
        title = post.options.title_for(platform, None)
        faults = {
            "text": text_faults(platform, post.text, media=images > 0, video=video)
            + title_faults(platform, title, text=post.text, video=video),
            "media": [
                *media_faults(platform, images=images, video=video, direct=direct),
                *(clip_faults(platform, attached.clip) if attached.clip else ()),
            ],
            "first_comment": comment_faults(platform, post.first_comment, direct),
        }
        yield from ((field, fault) for field, own in faults.items() for fault in own)
        yield from post.options.faults(platform, images=images, video=attached.clip, comment=bool(post.first_comment))


def day_problems(conn: Connection, owner: str, entries: Sequence[Entry], names: Names) -> Iterator[Problem]:
    """Each entry that would take an account over its daily limit, or that is there already. Dated drafts count."""
    dated = [(entry, entry.at) for entry in entries if entry.at]
    if not dated:
        return
    drafts = [
        Draft(at, each.id, each.post.accounts, each.source) for each, at in dated if each.post.options.tiktok.draft
    ]
    yield from draft_problems(conn, owner, one_offs=drafts)
    start, end = _midnight(min(at for _, at in dated).date()), _midnight(max(at for _, at in dated).date()) + DAY
    window = (runs.c.owner_id == owner) & (runs.c.scheduled_for >= start) & (runs.c.scheduled_for < end)
    going = select(runs.c.id, runs.c.scheduled_for, runs.c.content[("posts", 0)].as_string(), posts.c.accounts)
    going = going.join(posts, posts.c.id == runs.c.id).where(window, runs.c.status.not_in(NOT_GOING))
    own, booked, said = {entry.id for entry in entries}, Counter[tuple[str, date]](), {}
    for id_, when, text, written in conn.execute(going):
        for name in map(names.one, written.split("\n")) if id_ not in own else ():
            booked[name, when.date()] += 1
            said[name, when, text] = id_
    skipped = select(runs.c.automation_id, runs.c.account, runs.c.slot).where(
        window, runs.c.status == RunStatus.SKIPPED
    )
    slots = _Slots(conn, owner, names, {tuple(row) for row in conn.execute(skipped)})
    for entry, at in dated:
        for account in map(names.account, entry.post.accounts):
            name, day, platform = account.name.lower(), at.date(), account.platform
            booked[name, day] += 1
            if entry.post.text and (twin := said.get((name, at, entry.post.text))):
                yield Problem("at", f"{name} already gets this text at this time, as post {twin}", entry.source)
            elif platform and (total := booked[name, day] + slots.on(name, day)) > LIMITS[platform].daily_posts:
                limits, share = LIMITS[platform], slots.on(name, day)
                fault = (
                    f"{name} would get {total} posts on {day:%a %Y-%m-%d}{f' ({share} from automations)' * bool(share)}"
                    f", and {limits.name} allows {limits.daily_posts} per UTC day; choose another day"
                )
                yield Problem("at", fault, entry.source)


class _Slots:
    """How many posts the live automations give an account on a UTC day."""

    def __init__(self, conn: Connection, owner: str, names: Names, skipped: set[tuple[object, ...]]) -> None:
        self.conn, self.owner, self.names, self.skipped = conn, owner, names, skipped
        self.on, self._posters = cache(self._count), cache(self._find)

    def _find(self, name: str) -> list[tuple[str, str, Timetable]]:
        found = defaultdict(list)
        for stored in automations.on_accounts(self.conn, self.owner, self.names.account(name).spellings):
            if stored.live and (automation := stored.readable) and automation.posting_mode != "manual":
                for written in automation.accounts:
                    poster = automation.id, written * automation.per_account, Timetable.of(automation.schedule)
                    found[self.names.one(written)].append(poster)
        return found[name]

    def _count(self, name: str, day: date) -> int:
        return sum(
            (id_, account, slot.slot) not in self.skipped
            for id_, account, timetable in self._posters(name)
            for slot in slots_between(timetable, seed_for(id_, account), _midnight(day), _midnight(day) + DAY)
        )


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
