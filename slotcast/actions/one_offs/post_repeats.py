"""Which rows of an import are new, and which repeat or clash with posts that are stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from slotcast.actions.one_offs.post_saving import mark
from slotcast.checks.posts import Entry, Names
from slotcast.lifecycle.change import NOT_GOING
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import Problem


class Repeats:
    """The owner's posts, both as first saved and as they stand now, against the entries of one file."""

    def __init__(self, conn: Connection, owner: str, whole_file: Sequence[Entry], names: Names) -> None:
        self.names = names
        self.seen: set[tuple[str, ...]] = set()
        self.imported: dict[tuple[str, datetime | None], str] = {}  # by account and time
        self.coming: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)  # by account and text
        in_file, now = {(entry.at, entry.post.text) for entry in whole_file}, clock.now()
        text = runs.c.content[("posts", 0)].as_string()
        stored = select(
            posts.c.id, posts.c.folder, posts.c.origin, posts.c.accounts, runs.c.scheduled_for, runs.c.status, text
        )
        stored = stored.join(runs, runs.c.id == posts.c.id).where(posts.c.owner_id == owner)
        for id_, folder, (first_accounts, *first_said), accounts, at, status, words in conn.execute(stored):
            self.seen |= {(names.one(account), *first_said) for account in first_accounts}
            said = mark(at, words)
            for name in map(names.one, accounts):
                self.seen.add((name, *said))
                if at and folder != id_ and status not in NOT_GOING:  # a post added alone has its own folder
                    self.imported[name, at] = id_
                    if words and at > now and (at, words) not in in_file:
                        self.coming[name, words].append((at, id_))

    def unseen(self, entries: Sequence[Entry], problems: list[Problem]) -> Iterator[Entry]:
        """Each entry, for those of its accounts that never had it."""
        for entry in entries:
            post, said = entry.post, mark(entry.at, entry.post.text or entry.post.idea)
            left = [account for account in post.accounts if (self.names.one(account), *said) not in self.seen]
            names = list(map(self.names.one, left))
            if entry.at or post.text or post.idea:  # else it has only its media to be known by
                self.seen |= {(name, *said) for name in names}
            if clash := self._clash(entry, names):
                problems.append(Problem("at", f"{clash}, or cancel it and import again", entry.source))
            elif left == post.accounts:
                yield entry
            elif left:
                yield replace(entry, post=post.model_copy(update={"accounts": left}))

    def _clash(self, entry: Entry, names: list[str]) -> str | None:
        for name in names:
            for at, id_ in self.coming.get((name, entry.post.text), ()):
                if entry.at and _is_retimed(at, entry.at):
                    return Note("an earlier import has this text at another time.", Step.MOVE_POST(id_))
            if rival := self.imported.get((name, entry.at)):
                return Note("an earlier import has other text for this account and time.", Step.EDIT_POST(rival))
        return None


def _is_retimed(old: datetime, new: datetime) -> bool:
    """What another zone, a corrected hour or another date order makes of one row."""
    return abs(new - old) < timedelta(days=1) or (old.day, old.month) == (new.month, new.day)
