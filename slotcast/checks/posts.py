"""What a one-off post is checked against when it is saved: each platform's limits, and the rest of its day."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from sqlalchemy import Connection

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Directory
from slotcast.checks.bookings import Booking, Bookings
from slotcast.checks.daily_limits import one_off_fault
from slotcast.context import Context
from slotcast.schemas.platforms import (
    Platform,
    clip_faults,
    comment_faults,
    media_faults,
    text_faults,
    title_faults,
)
from slotcast.schemas.post import Attached, Post
from slotcast.support import clock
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
            if not all(map(stored.has, written)) and ctx.key(POSTFAST_KEY):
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
    for platform, limits in dict.fromkeys((each.platform, each.limits) for each in targets if each.platform):
        title = post.options.title_for(platform, None)
        faults = {
            "text": text_faults(platform, post.text, media=images > 0, video=video, own=limits)
            + title_faults(platform, title, text=post.text, video=video),
            "media": [
                *media_faults(platform, images=images, video=video, own=limits),
                *(clip_faults(platform, attached.clip) if attached.clip else ()),
            ],
            "first_comment": comment_faults(platform, post.first_comment, limits),
        }
        yield from ((field, fault) for field, own in faults.items() for fault in own)
        yield from post.options.faults(platform, images=images, video=attached.clip, comment=bool(post.first_comment))


def day_problems(conn: Connection, owner: str, entries: Sequence[Entry]) -> Iterator[Problem]:
    """Each entry that would take an account over its daily limit, or that is there already. Dated drafts count."""
    if not (dated := [(entry, entry.at) for entry in entries if entry.at]):
        return
    named = {name for entry in entries for name in entry.post.accounts}
    bookings = Bookings.load(conn, owner, named, {entry.id for entry in entries})
    for entry, at in dated:
        post, day = Booking(entry.id, at, None, entry.post.options.tiktok.draft), at.astimezone(UTC).date()
        accounts = bookings.beyond(entry.queue, entry.post.accounts)
        bookings.add(accounts, post)
        for name in map(bookings.name, accounts):
            twins = (each.id for each in bookings.on(name, day) if (each.at, each.text) == (at, entry.post.text))
            if entry.post.text and (twin := next(twins, None)):
                yield Problem("at", f"{name} already gets this text at this time, as post {twin}", entry.source)
            elif fault := one_off_fault(bookings, name, post):
                yield Problem("at", fault, entry.source)
