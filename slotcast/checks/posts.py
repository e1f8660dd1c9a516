"""What a one-off post is checked against when it is saved: each platform's limits, and the rest of its day."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from propcache.api import cached_property
from sqlalchemy import Connection

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Account, Directory
from slotcast.accounts.settings import require_groups
from slotcast.checks.daily_limits import one_off_fault
from slotcast.checks.notes import commentless
from slotcast.content.model import RunContent, content_of
from slotcast.content.postable import Outlet
from slotcast.context import Context
from slotcast.lifecycle.bookings import Booking, Bookings
from slotcast.lifecycle.caps import Caps
from slotcast.runs.records import Run
from slotcast.schemas.parts import PostPart
from slotcast.schemas.platforms import (
    LIMITS,
    Platform,
    is_group,
    title_faults,
)
from slotcast.schemas.post import Attached, OneOff, Post
from slotcast.store.posts import PostRow
from slotcast.support import clock
from slotcast.support.counting import counted
from slotcast.support.errors import Problem, SlotcastError
from slotcast.support.settings import POSTFAST_KEY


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
    queue: str | None = None  # the automation that it stands in line for
    evergreen_days: int | None = None
    rests_until: datetime | None = None  # of an evergreen post's repeat

    @staticmethod
    def of(run: Run, row: PostRow) -> "Entry":
        content = content_of(run)
        words = {"text": content.text, "replies": content.posts[1:], "text_for": content.posts_for}
        post = Post.model_validate(row.spec | words | {"accounts": row.accounts})
        return Entry(run.id, post, row.settings.attached, run.scheduled_for, run.approved_at is None, row.timezone)

    @property
    def unwritten(self) -> bool:
        return bool(self.post.idea and not self.post.text)

    @cached_property
    def content(self) -> RunContent:
        post = self.post
        words = (
            {}
            if self.unwritten
            else {"posts": [post.text, *post.replies], "posts_for": post.text_for, "finished": True}
        )
        return RunContent(first_comment=post.first_comment or None, **words, **self.attached.files(post.alts))

    @cached_property
    def settings(self) -> OneOff:
        return OneOff.of(self.id, self.post, self.attached, self.timezone)

    def parts_for(self, outlet: Outlet) -> list[PostPart]:
        return self.content.parts_for(outlet.platform, self.settings, outlet.own)


class Names:
    """One name for each account, however it is spelt."""

    def __init__(self, known: Directory, answered: bool = False) -> None:
        self.account = cache(known.find)
        self.in_groups, self._groups = known.in_groups, known.groups
        self.answered = answered  # whether PostFast listed its accounts just now
        self._spellings = {spelling for account in known.accounts for spelling in account.spellings}

    @staticmethod
    def of(ctx: Context, written: Iterable[str]) -> "Names":
        """PostFast is asked about names that are new, if it can be. Saving goes on without its answer."""
        with ctx.db.connect() as conn:
            stored = Names(directory.load(conn, ctx.owner))
        with suppress(SlotcastError):
            if not all(map(stored.has, stored.in_groups(written))) and ctx.key(POSTFAST_KEY):
                return Names(directory.refresh(ctx, postfast_for(ctx)), answered=True)
        return stored

    def has(self, written: str) -> bool:
        return written.lower() in self._spellings

    def addressed(self, post: Post) -> Post:
        """With the accounts that are in its groups now. It keeps them, whatever becomes of the groups."""
        if not any(map(is_group, post.accounts)):
            return post
        require_groups(post.accounts, self._groups)
        return post.model_copy(update={"accounts": self.in_groups(post.accounts)})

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
    targets = list(map(names.account, post.accounts))
    worded = bool(post.text or (targets and all(each.platform in post.text_for for each in targets)))
    if empty := not (worded or post.idea or attached.keys):
        yield "text", "is empty; write the post, give an idea or attach media"
    yield from _stray_faults(entry, targets)
    for name in post.accounts if names.answered and not entry.draft else ():
        if not names.has(name):
            yield "accounts", f"{name}: {names.account(name).fault}"
    for name, times in Counter(map(names.one, post.accounts)).items():
        if times > 1:
            yield "accounts", f"{name} is listed twice; remove one"
    for outlet in dict.fromkeys(Outlet(each.platform, each.limits) for each in targets if each.platform):
        yield from _outlet_faults(entry, outlet, empty or entry.unwritten)


def _stray_faults(entry: Entry, targets: Sequence[Account]) -> Iterator[tuple[str, str]]:
    """What a person wrote that no account would get."""
    post, files = entry.post, len(entry.attached.every_key)
    platforms = {each.platform for each in targets}
    if len(post.alts) > files:
        yield "alts", f"has {counted(len(post.alts), 'alt text')} for {counted(files, 'file')}; give one for each"
    if len(entry.attached.replies) >= (longest := max([len(post.replies) + 1, *map(len, post.text_for.values())])):
        yield "media", f"post {len(entry.attached.replies) + 1} has media, but the last post is {longest}"
    if entry.unwritten and (post.replies or post.text_for):
        yield "idea", "gives one post; add replies or a platform's wording once the model has written it"
    for platform in sorted(post.text_for.keys() - platforms) if targets and None not in platforms else ():
        yield "text_for", f"no account is on {LIMITS[platform].name}; add one, or remove that wording"
    if post.first_comment and targets and len(commentless(targets)) == len(targets):
        yield from (("first_comment", f"{LIMITS[each].name} takes no first comment") for each in platforms if each)


def _outlet_faults(entry: Entry, outlet: Outlet, wordless: bool) -> Iterator[tuple[str, str]]:
    post, platform, parts = entry.post, outlet.platform, entry.parts_for(outlet)
    words = f"text_for.{platform}" if platform in post.text_for else "text"
    for part, about, message in outlet.flaws(parts):
        if about != "text":
            yield "alts" if about == "alt" else about, message
        elif not wordless:
            yield f"replies[{part - 1}]" if part and words == "text" else words, message
    clip = next((each.clip for each in parts[0].media if each.clip), None)
    title, images = post.options.title_for(platform, None), 0 if clip else len(parts[0].media)
    yield from ((words, fault) for fault in title_faults(platform, title, text=parts[0].text, video=clip is not None))
    yield from post.options.faults(platform, images=images, video=clip, comment=bool(post.first_comment))


def day_problems(conn: Connection, owner: str, entries: Sequence[Entry]) -> Iterator[Problem]:
    """Each entry that would take an account over its daily limit, or that is there already. Dated drafts count."""
    if not (dated := [(entry, entry.at) for entry in entries if entry.at]):
        return
    named = {name for entry in entries for name in entry.post.accounts}
    bookings = Bookings.load(conn, owner, named, {entry.id for entry in entries})
    caps = Caps.load(conn, owner, sorted(named), {entry.id for entry in entries})
    for entry, at in dated:
        post, day = Booking(entry.id, at, None, entry.post.options.tiktok.draft), at.astimezone(UTC).date()
        accounts = bookings.beyond(entry.queue, entry.post.accounts)
        bookings.add(accounts, post)
        caps.bookings.add(accounts, post)
        for name in map(bookings.name, accounts):
            twins = (each.id for each in bookings.on(name, day) if (each.at, each.text) == (at, entry.post.text))
            if entry.post.text and (twin := next(twins, None)):
                yield Problem("at", f"{name} already gets this text at this time, as post {twin}", entry.source)
            elif fault := one_off_fault(bookings, name, post) or caps.one_off_fault(name, post):
                yield Problem("at", fault, entry.source)
