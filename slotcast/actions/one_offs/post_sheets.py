"""One-off posts out of a spreadsheet, without the rows that repeat stored posts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from secrets import token_hex

from sqlalchemy import Connection, select

from slotcast.actions.one_offs import post_saving
from slotcast.actions.one_offs.post_accounts import PLATFORM_COLUMNS, about_other_things, accounts_of, ids_in
from slotcast.actions.one_offs.post_media import NOTHING, File, MediaSaver, media_saver
from slotcast.actions.one_offs.post_saving import mark
from slotcast.actions.one_offs.posts import checked_moment, checked_zone
from slotcast.checks.posts import Entry, Names, day_problems, past, platform_problems
from slotcast.context import Context
from slotcast.imports.sheet_layout import Layout, refusal
from slotcast.imports.spreadsheets_in import Imported, Row, Table, all_or_none, parts_of, read_table
from slotcast.lifecycle.change import NOT_GOING
from slotcast.lifecycle.withdrawals import changing
from slotcast.schemas.base import quoted
from slotcast.schemas.moments import DateOrder, order_shown
from slotcast.schemas.post import parse_post, read_options
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import InputError, Problem

_HEADINGS = {
    "text": "text,post,post text,content,caption,message,body,copy,tweet",
    "at": "at,when,datetime,date time,date and time,timestamp,scheduled,scheduled at,scheduled for,scheduledat,"
    "scheduled time,schedule,publish at,post at,posting time",
    "date": "date,day,publish date,post date,scheduled date",
    "time": "time,time of day,publish time,post time",
    "timezone": "timezone,time zone,zone,tz",
    "account": "account,accounts,account s,profile,profiles",
    "channel": "channel,channels,channel s",
    "platform": "platform,platforms,platform s,social platform,social media platform",
    "network": "network,networks,network s,social network",
    "media": "media,image,images,photo,photos,picture,video,file,files,attachment,attachments,media url,image url,"
    "photo url",
    "first_comment": "first comment,firstcomment",
    "idea": "idea",
    "draft": "draft,status",
    "options": "options",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split(",")}
LAYOUT = Layout(
    _COLUMNS.get,
    lambda named: bool(named & {"text", "idea", "media"}) and len(named) > 1,
    "Start it with a row such as: text,at,account,media",
    strict=frozenset(_HEADINGS) - {"text", "first_comment", "idea"},
)
_DRAFT = dict.fromkeys(("draft", "yes", "y", "true", "1", "x"), True)
_DRAFT |= dict.fromkeys(("", "no", "n", "false", "0", "scheduled", "ready", "approved"), False)

Finder = Callable[[str], File]  # from a name in the `media` column


@dataclass(frozen=True)
class Reading:
    """How to read what the file leaves open."""

    timezone: str | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    account: str | None = None  # for rows that name none
    draft: bool = False


def beside(file: Path) -> Finder:
    return lambda name: file.parent / name.replace("\\", "/")


def among(uploads: Mapping[str, bytes]) -> Finder:
    """Find media among the files uploaded with the sheet. A sheet that came over HTTP may name no others."""

    def find(name: str) -> File:
        if (short := PurePosixPath(name.replace("\\", "/")).name) not in uploads:
            raise InputError(
                [Problem("media", f"{quoted(short)} was not uploaded; send it along with the spreadsheet")]
            )
        return short, uploads[short]

    return find


@all_or_none()
def import_posts(ctx: Context, name: str, data: bytes, reading: Reading, find: Finder, check: bool = False) -> Imported:
    """Save every new row or none. With `check`, only say what would happen."""
    table = _table(name, data, reading.sheet)
    order = reading.date_order or order_shown(_written_time(row) for row in table.rows)
    reading = replace(reading, timezone=checked_zone(reading.timezone), date_order=order)
    problems: list[Problem] = []
    placed = not table.headings.keys().isdisjoint(PLATFORM_COLUMNS)
    names = Names.of(ctx, ids_in(table.rows, reading.account or "") if placed else ())
    entries = [entry for row in table.rows if (entry := _entry(row, reading, names, problems))]
    names = Names.of(ctx, {account for entry in entries for account in entry.post.accounts})
    cells = {row.place: row.cells for row in table.rows}
    with ctx.db.connect() as conn:
        new = list(Repeats(conn, ctx.owner, entries, names).unseen(entries, problems))
    with media_saver(ctx, token_hex(10)) as saver:
        ready = [one for entry in new if (one := _checked(entry, cells[entry.source], saver, find, names, problems))]
        with changing(ctx) as change:
            # Again, since another import may have run.
            ready = list(Repeats(change.conn, ctx.owner, entries, names).unseen(ready, problems))
            problems += day_problems(change.conn, ctx.owner, ready)
            if problems:
                raise table.refusal(_at_column(problem, table) for problem in problems)
            post_saving.require_running(change, ready)
            change.notes += post_saving.warnings(change, ready)
            if not check:
                post_saving.insert(change, ready, saver.folder)
        if check or not ready:
            saver.clear()
    existing = len(entries) - len(ready)
    notes = [_summary(ready, existing, check), *table.notes, *change.notes]
    return Imported(added=len(ready), existing=existing, notes=notes)


def _table(name: str, data: bytes, sheet: str | None) -> Table:
    table = read_table(name, data, LAYOUT, sheet)
    if other := about_other_things(table.rows):
        columns = {heading: column for heading, column in _COLUMNS.items() if column not in other}
        table = read_table(name, data, replace(LAYOUT, column=columns.get), sheet)
    if table.unused and not table.headings.keys() & {"text", "idea"}:  # the pictures would go out without their words
        raise refusal(name, f"No column is named text. Rename one of {table.unused}, or add an empty one.")
    return table


def _at_column(problem: Problem, table: Table) -> Problem:
    """A post's time and accounts can come from columns of other names."""
    if problem.field == "at" and "at" not in table.headings:
        both = " and ".join(filter(None, map(table.headings.get, ("date", "time"))))
        return replace(problem, field=both or "at")
    if problem.field.startswith("accounts"):
        given = (column for column in ("account", *PLATFORM_COLUMNS) if column in table.headings)
        return replace(problem, field=next(given, "account"))
    return problem


def _written_time(row: Row) -> str:
    cells = row.cells
    if "at" in cells and "date" in cells and re.search(r"\d{4}|/", cells["at"]):  # `date` is a note, such as Monday
        return cells["at"]
    parts = [cells.get(column) for column in ("date", "at", "time")]
    if parts[0] and (parts[1] or parts[2]):  # a day with a column of times beside it may carry an empty time itself
        parts[0] = re.sub(r"[ T]00:00(:00)?$", "", parts[0])
    return " ".join(filter(None, parts))


def _entry(row: Row, reading: Reading, names: Names, problems: list[Problem]) -> Entry | None:
    """The row as a post, or None once its problems have been noted."""
    cells, found = row.cells, list(row.problems)
    at, post, zone = None, None, reading.timezone
    draft = _DRAFT.get(cells.get("draft", "").lower())
    if draft is None:
        fix = "write draft to hold the post back, or ready (or nothing) to schedule it"
        found.append(Problem("draft", f"{quoted(cells['draft'])} is not understood; {fix}"))
    draft = bool(draft or reading.draft or ("idea" in cells and "text" not in cells))
    try:
        zone = checked_zone(cells.get("timezone")) or zone
        at = _time(_written_time(row), zone, reading.date_order, draft)
    except InputError as error:
        found += error.problems
    try:
        words = {name: cells.get(name, "") for name in ("text", "first_comment", *(["idea"] * ("text" not in cells)))}
        accounts = accounts_of(cells, reading.account or "", names)
        options = {"options": read_options(parts_of(cells["options"], r"\n"))} if "options" in cells else {}
        post = parse_post(words | options | {"accounts": accounts})
    except InputError as error:
        found += error.problems
    problems += [replace(problem, source=row.place) for problem in (row.problems or found)]
    return Entry(token_hex(10), post, NOTHING, at, draft, zone or "UTC", row.place) if post and not found else None


def _time(written: str, zone: str | None, order: DateOrder | None, draft: bool) -> datetime | None:
    if not (written or draft):
        raise InputError([Problem("at", "is empty; give a time, or write draft in a column named status or draft")])
    return checked_moment(written, zone, order) if written else None


def _checked(
    entry: Entry, cells: dict[str, str], saver: MediaSaver, find: Finder, names: Names, problems: list[Problem]
) -> Entry | None:
    found = [past(entry.at)] if entry.at and entry.at <= clock.now() else []
    try:
        written = parts_of(cells.get("media", ""), r"[;|\n]|(?<=\.\w{3}),|(?<=\.\w{4}),")
        if any("://" in name for name in written):
            raise InputError([Problem("media", "web addresses are not fetched; download the file and give its name")])
        platforms = names.platforms(entry.post.accounts)
        entry = replace(entry, attached=saver.attach(list(map(find, written)), platforms, entry.post.options))
        found += platform_problems(entry, names)
    except InputError as error:
        found += error.problems
    problems += [replace(problem, source=entry.source) for problem in found]
    return None if found else entry


def _summary(entries: list[Entry], existing: int, check: bool) -> str:
    drafts, times = sum(entry.draft for entry in entries), [entry.at for entry in entries if entry.at]
    line = f"{'Would import' if check else 'Imported'} {counted(len(entries), 'post')}"
    line += f" ({drafts:,} as draft{'s' * (drafts > 1)})" if drafts else ""
    if times:
        first, last = clock.show(min(times)), clock.show(max(times))
        line += f", for {first}" if first == last else f", from {first} to {last}"
    return f"{line}." + (f" {existing:,} {'was' if existing == 1 else 'were'} there already." if existing else "")


class Repeats:
    """Finds the rows of one file that repeat stored posts, as those were first saved or as they are now."""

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
                fix = "Change that post, or cancel it and import again."
                problems.append(Problem("at", Note(clash, fix), entry.source))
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
    """Whether the two times differ as another zone, a corrected hour or another date order would make them."""
    return abs(new - old) < timedelta(days=1) or (old.day, old.month) == (new.month, new.day)
