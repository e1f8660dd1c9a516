"""Which rows of a sheet repeat stored posts, and what a corrected row changes in its post."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from slotcast.actions.one_offs.post_saving import mark
from slotcast.checks.posts import Entry, Names
from slotcast.lifecycle.change import NOT_GOING
from slotcast.schemas.post import Attached, Post
from slotcast.schemas.problems import parsed
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts, queued
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, Problem
from slotcast.support.reasons import Code

# What a row says besides its accounts, time and text: `draft`, `media`, `evergreen` and a Post's fields.
Told = dict[str, Any]


class Stored(NamedTuple):
    id: str
    folder: str
    origin: list[Any]
    accounts: list[str]
    spec: dict[str, Any]
    attached: dict[str, Any]
    timezone: str
    at: datetime | None
    status: RunStatus
    code: Code | None
    approved_at: datetime | None
    media_at: datetime | None
    texts: list[str] | None
    text_for: dict[str, list[str]] | None
    queue: str | None
    evergreen_days: int | None

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""

    @property
    def fields(self) -> dict[str, Any]:
        words = {"replies": (self.texts or [])[1:], "text_for": self.text_for}
        return self.spec | {name: value for name, value in words.items() if value}

    @property
    def cancelled(self) -> bool:
        return (self.status, self.code) == (RunStatus.CANCELLED, Code.CANCELLED)

    @property
    def changeable(self) -> bool:
        if self.code == Code.BY_HAND:  # it is out, whatever its time
            return False
        if self.status == RunStatus.DRAFT or self.at is None:
            return self.cancelled or self.status not in NOT_GOING
        return self.at > clock.now() and (self.cancelled or self.status not in NOT_GOING)

    @property
    def files(self) -> Attached:
        return Attached.model_validate(self.attached if self.media_at else {})

    @property
    def told(self) -> Told:
        """By the sheet that it was last imported from."""
        told: Told = self.origin[3] if self.origin[3:] else {}
        return told if self.media_at else {name: value for name, value in told.items() if name != "media"}

    @property
    def state(self) -> Told:
        """As a sheet would tell it now. A stored file is named by its digest."""
        draft = None in (self.approved_at, self.at or self.queue)
        return self.fields | {"draft": draft, "media": placed_stems(self.files), "evergreen": self.evergreen_days}

    def shows(self, names: list[str]) -> bool:
        """Whether its files came from a sheet that gave these names, or are these files of an export."""
        return stems(names) == stems(self.files.every_key) or ("media" in self.told and self.told.get("names") == names)

    def entry(self, source: str = "") -> Entry:
        post = parsed(Post, self.fields | {"accounts": self.accounts, "text": self.text})
        entry = Entry(self.id, post, self.files, self.at, self.approved_at is None, self.timezone, source)
        return replace(entry, queue=self.queue, evergreen_days=self.evergreen_days)


def stored_posts(conn: Connection, owner: str) -> list[Stored]:
    own = posts.c["id", "folder", "origin", "accounts", "spec", "attached", "timezone"]
    of_run = runs.c["scheduled_for", "status", "code", "approved_at", "media_at"]
    words, in_line = (runs.c.content["posts"], runs.c.content["posts_for"]), queued.c["automation_id", "evergreen_days"]
    query = select(*own, *of_run, *words, *in_line).join_from(posts, runs, runs.c.id == posts.c.id)
    query = query.outerjoin(queued, queued.c.id == posts.c.id)
    return [Stored._make(row) for row in conn.execute(query.where(posts.c.owner_id == owner).order_by(posts.c.id))]


def stems(names: Iterable[str]) -> list[str]:
    return [PurePosixPath(name).stem for name in names]


def placed_stems(attached: Attached) -> list[str]:
    return [f"{part}/{stem}" for part, each in enumerate((attached, *attached.replies)) for stem in stems(each.keys)]


def fields_of(post: Post) -> dict[str, Any]:
    return post.model_dump(mode="json", exclude={"text", "accounts"}, exclude_defaults=True)


def corrections(post: Stored, told: Told) -> set[str]:
    """What the sheet has changed since it was last imported. Whatever a person changed here in the meantime stays."""
    state, before = post.state, post.told
    return {name for name in differences(post, told) if told[name] != before.get(name, state.get(name))}


def differences(post: Stored, told: Told) -> set[str]:
    state = post.state
    same_files = "media" in told and told["media"] == post.told.get("media")  # which are stored in another form
    return {name for name in told.keys() - {"names", *["media"] * same_files} if told[name] != state.get(name)}


class Repeats:
    """Finds the stored posts that the rows of one file repeat, as those were first saved or as they are now."""

    def __init__(self, stored: Sequence[Stored], whole_file: Collection[Entry], names: Names) -> None:
        self.names = names
        self.known: dict[tuple[str, ...], list[Stored]] = defaultdict(list)
        self.taken: set[tuple[str, ...]] = set()  # by earlier rows
        self.imported: dict[tuple[str, datetime | None], str] = {}  # by account and time
        self.coming: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)  # by account and text
        in_file, now = {(entry.at, entry.post.text) for entry in whole_file}, clock.now()
        self.undated = Counter((each.post.text, *each.post.accounts) for each in whole_file if not each.at)
        for post in sorted(stored, key=lambda each: (each.cancelled, bool(each.queue) and not each.changeable)):
            keys = {(names.one(account), *post.origin[1:3]) for account in post.origin[0]}
            for name in map(names.one, post.accounts):
                times = [post.at, None] if post.queue else [post.at]
                keys.update((name, *mark(at, post.text or post.spec.get("idea", ""))) for at in times)
                imported = post.folder != post.id and not post.queue  # one that was added alone has its own folder
                if post.at and imported and post.status not in NOT_GOING:
                    self.imported[name, post.at] = post.id
                    if post.text and post.at > now and (post.at, post.text) not in in_file:
                        self.coming[name, post.text].append((post.at, post.id))
            for key in keys:
                self.known[key].append(post)

    def split(self, entry: Entry, media: list[str]) -> tuple[list[Stored], Entry | None]:
        """The posts that the row repeats, and the row for those of its accounts that never had it."""
        words = entry.post.text or entry.post.idea
        said, own = mark(entry.at, words), entry.post.text_for
        # With no time, and no words of its own, it has only the rest to be known by.
        bare = not (entry.at or (words and self.undated[(words, *entry.post.accounts)] < 2))
        found: dict[str, Stored] = {}
        left = []
        for account in entry.post.accounts:
            key = (self.names.one(account), *said)
            if (once := (*key, *[*media, repr(own)] * bare)) in self.taken:
                continue
            self.taken.add(once)
            known = self.known.get(key, ())
            alike = (post for post in known if not bare or (post.shows(media) and (post.text_for or {}) == own))
            if post := next((each for each in alike if not self._is_spent(each, entry)), None):
                found[post.id] = post
            else:
                left.append(account)
        back = [name for post in found.values() if post.cancelled and post.changeable for name in post.accounts]
        self._require_no_clash(entry, [*left, *back])
        if left != entry.post.accounts:
            entry = replace(entry, post=entry.post.model_copy(update={"accounts": left}))
        return list(found.values()), entry if left else None

    def covers(self, entry: Entry, post: Stored) -> bool:
        return set(map(self.names.one, post.accounts)) <= set(map(self.names.one, entry.post.accounts))

    def _is_spent(self, post: Stored, entry: Entry) -> bool:
        """A cancelled post that is no longer the row's makes way for a new one."""
        if not (post.cancelled and post.changeable):
            return False
        same = post.at == entry.at and (entry.unwritten or post.text == entry.post.text)
        return not (same and entry.queue in (None, post.queue) and self.covers(entry, post))

    def _require_no_clash(self, entry: Entry, accounts: list[str]) -> None:
        for name in map(self.names.one, accounts):
            for at, id_ in self.coming.get((name, entry.post.text), ()):
                if entry.at and _is_retimed(at, entry.at):
                    raise _clash(Note("an earlier import has this text at another time.", Step.MOVE_POST(id_)))
            if rival := self.imported.get((name, entry.at)):
                raise _clash(Note("an earlier import has other text for this account and time.", Step.EDIT_POST(rival)))


def with_fields(entry: Entry, fields: Mapping[str, Any]) -> Entry:
    """None stands for a field's default."""
    merged = entry.post.model_dump(exclude_defaults=True) | dict(fields)
    return replace(entry, post=parsed(Post, {name: value for name, value in merged.items() if value is not None}))


def _clash(cause: str) -> InputError:
    return InputError([Problem("at", Note(cause, "Change that post, or cancel it and import again."))])


def _is_retimed(old: datetime, new: datetime) -> bool:
    """Whether the two times differ as another zone, a corrected hour or another date order would make them."""
    return abs(new - old) < timedelta(days=1) or (old.day, old.month) == (new.month, new.day)
