"""Each row of a spreadsheet as the post that it describes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from secrets import token_hex
from typing import Any

from slotcast.actions.one_offs.post_accounts import PLATFORM_COLUMNS, about_other_things, accounts_of, ids_in
from slotcast.actions.one_offs.post_media import NOTHING
from slotcast.actions.one_offs.posts import MOST_EVERGREEN_DAYS, checked_moment, checked_zone
from slotcast.checks.posts import Entry, Names
from slotcast.context import Context, Role
from slotcast.imports.post_columns import LAYOUT, USUAL, Column, column_problems, columns_of, text_column
from slotcast.imports.sheet_files import names_in
from slotcast.imports.sheet_layout import words_of
from slotcast.imports.spreadsheets_in import Row, Sheet, Table, parts_of, table_of
from slotcast.lifecycle import queues
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import quoted
from slotcast.schemas.moments import DateOrder, order_shown
from slotcast.schemas.platforms import LIMITS, Platform
from slotcast.schemas.post import Post, read_options
from slotcast.schemas.problems import parsed
from slotcast.store import automations
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import InputError, Problem

_TICKS = dict.fromkeys(("yes", "y", "true", "1", "x", "✓", "✔", "✅"), True)
_TICKS |= dict.fromkeys(("", "no", "n", "false", "0", "-"), False)
_DRAFT = _TICKS | {"draft": True} | dict.fromkeys(("scheduled", "ready", "approved"), False)
_STATED = {
    "draft": "draft",
    "media": "media",
    "evergreen": "evergreen",
    "first_comment": "first_comment",
    "options": r"options|\w+\.",
    "alts": "alt",
    "replies": r"text_\d+$",
    "text_for": r"text.*_for_",
}
_LINK = re.compile(r"https?://\S+|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:/\S*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """How to read what the file leaves open."""

    timezone: str | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    account: str | None = None  # for rows that name none
    draft: bool = False
    encoding: str | None = None
    columns: Sequence[str] = ()  # each as HEADING=NAME


class PostSheet:
    """`entries` has the rows that can be read, by their place and without their media. `problems` has the others."""

    def __init__(self, ctx: Context, sheet: Sheet, reading: Reading) -> None:
        self.columns, self.lines = columns_of(sheet, reading.columns)
        self.problems = list(column_problems(sheet.name, self.columns))
        self.table = self._table(sheet._replace(lines=[] if self.problems else self.lines))
        rows = self.table.rows
        order = reading.date_order or order_shown(written_time(row) for row in rows)
        self.reading = replace(reading, timezone=checked_zone(reading.timezone), date_order=order)
        self.ticks = [platform for platform in LIMITS if platform in self.table.headings]
        self.options = [column for column in self.table.headings if "." in column]
        placed = self.ticks or self.options or self.table.headings.keys() & {"link", *PLATFORM_COLUMNS}
        self.names = Names.of(ctx, ids_in(rows, reading.account or "") if placed else ())
        self.queues = _queues(ctx) if any("queue" in row.cells for row in rows) else {}
        self.entries = {row.place: entry for row in rows if (entry := self._entry(row))}
        self.names = Names.of(ctx, {account for entry in self.entries.values() for account in entry.post.accounts})
        self.problems += self._undecided(sheet.name)

    def states(self) -> set[str]:
        """The things about a post, besides its accounts, time and text, that the sheet has a column for."""
        stated = {name for name, pattern in _STATED.items() if any(map(re.compile(pattern).match, self.table.headings))}
        return stated | {"replies", "text_for"} if stated & {"replies", "text_for"} else stated

    def at_column(self, problem: Problem) -> Problem:
        """Under the file's own heading. A post's time and accounts can come from columns of other names."""
        headings, field = self.table.headings, problem.field
        if field == "at" and "at" not in headings:
            field = " and ".join(filter(None, map(headings.get, ("date", "time")))) or "at"
        elif found := re.fullmatch(r"replies\[(\d+)]|text_for\.(\w+)|alts", field):
            field = f"text_for_{found[2]}" if found[2] else text_column(int(found[1]) + 2) if found[1] else "alt"
        elif field.startswith("accounts"):
            field = next((column for column in ("account", *PLATFORM_COLUMNS) if column in headings), "account")
        return replace(problem, field=headings.get(field.removeprefix("options."), field))

    def _table(self, body: Sheet) -> Table:
        headings = [each.heading for each in self.columns]
        table = table_of(body, headings, [each.holds for each in self.columns], LAYOUT)
        if other := about_other_things(table.rows):
            self.columns = [Column(each.heading, None) if each.holds in other else each for each in self.columns]
            table = table_of(body, headings, [each.holds for each in self.columns], LAYOUT)
        return table

    def _entry(self, row: Row) -> Entry | None:
        cells, found, reading = row.cells, list(row.problems), self.reading
        at, post, zone, line = None, None, reading.timezone, {}
        if (draft := says_draft(cells)) is None:
            fix = "write draft to hold the post back, or ready (or nothing) to schedule it"
            found.append(Problem("draft", f"{quoted(cells['draft'])} is not understood; {fix}"))
        draft = bool(draft or reading.draft or ("idea" in cells and "text" not in cells))
        try:
            zone = checked_zone(cells.get("timezone")) or zone
            if not (line := self._in_line(row, zone)):
                at = _time(written_time(row), zone, reading.date_order, draft)
        except InputError as error:
            found += error.problems
        try:
            post = self._post(cells)
        except InputError as error:
            found += error.problems
        self.problems += [replace(problem, source=row.place) for problem in (row.problems or found)]
        if found or not post:
            return None
        return Entry(token_hex(10), post, NOTHING, at, draft, zone or "UTC", row.place, **line)

    def _in_line(self, row: Row, zone: str | None) -> dict[str, Any]:
        """An Entry's fields for a row that names a queue."""
        queue, days, rest = map(row.cells.get, ("queue", "evergreen", "rests_until"))
        if queue is None:
            if days or rest:
                raise InputError([Problem("queue", "is empty, and only a queued post can be evergreen; name a queue")])
            return {}
        if queue not in self.queues:
            raise InputError([Problem("queue", f"there is no queue {quoted(queue)}; make it first, or give a time")])
        if written_time(row):
            raise InputError([Problem("at", "a queued post gets its time from its queue; empty one of the two")])
        if days and not (re.fullmatch(r"[1-9][0-9]{0,3}", days) and int(days) <= MOST_EVERGREEN_DAYS):
            raise InputError([Problem("evergreen", f"must be a number of days, from 1 to {MOST_EVERGREEN_DAYS:,}")])
        rests_until = checked_moment(rest, zone, self.reading.date_order, "rests_until") if rest else None
        return {"queue": queue, "evergreen_days": int(days) if days else None, "rests_until": rests_until}

    def _post(self, cells: Mapping[str, str]) -> Post:
        queue = self.queues.get(cells.get("queue", ""))
        usual = self.reading.account or ",".join(queue.accounts if queue else ())
        accounts = accounts_of({**cells, **self._ticked(cells)}, usual, self.names)
        platforms, links = self.names.platforms(accounts), _links(cells.get("link", ""))
        settings = parts_of(cells.get("options", ""), r"\n")
        if links and "pinterest" in platforms:
            settings.insert(0, f"pinterest.link={links[0]}")
            links = links[platforms == ["pinterest"] :]
        settings += [
            f"{name}={cells[name]}"
            for name in self.options
            if name in cells and name.partition(".")[0] in platforms and cells[name].lower() not in {"post", "feed"}
        ]
        wording = "idea" if "idea" in cells and "text" not in cells else "text"
        words = cells.get(wording, "")
        tags = " ".join(tag for tag in cells.get("hashtags", "").split() if tag not in words.split())
        more = [tags, *(link for link in links if link not in words.split())]
        given: dict[str, Any] = {wording: "\n\n".join(filter(None, [words, *more])), "accounts": accounts}
        given |= _thread(cells)
        if "||" in (comment := cells.get("first_comment", "")) and "(s)" in self.table.headings["first_comment"]:
            raise InputError([Problem("first_comment", "holds several comments, and a post takes one; remove the ||")])
        given["first_comment"] = comment
        if settings:
            given["options"] = read_options(settings)
        elif queue:
            given["options"] = queue.options.model_dump(exclude_defaults=True)
        return self.names.addressed(parsed(Post, given))

    def _ticked(self, cells: Mapping[str, str]) -> dict[str, str]:
        said = {platform: _TICKS.get(cells.get(platform, "").lower()) for platform in self.ticks}
        fix = "write true or false, or ignore the column"
        if odd := [platform for platform, ticked in said.items() if ticked is None]:
            raise InputError(Problem(each, f"{quoted(cells[each])} is not understood; {fix}") for each in odd)
        if said and not any(said.values()) and not cells.keys() & {"account", *PLATFORM_COLUMNS}:
            raise InputError([Problem("networks", "none is true; write true under one")])
        ticked = ", ".join(platform for platform in said if said[platform])
        return {"networks": ticked} if ticked else {}

    def _undecided(self, name: str) -> Iterator[Problem]:
        """One problem for each unused column that would change some post."""
        touched: dict[int, list[tuple[str, str]]] = defaultdict(list)
        undecided = [(at, column.platforms) for at, column in enumerate(self.columns) if column.undecided]
        for line in self.lines:
            for at, platforms in undecided:
                cell = "".join(line.cells[at : at + 1])
                if cell and words_of(cell) not in USUAL and self._goes_to(line.place, platforms):
                    touched[at].append((line.place, cell))
        for at, ((place, cell), *others) in touched.items():
            fault = (
                f"is not used, but {counted(len(others) + 1, 'post')} would go out without it, such as {quoted(cell)} "
                f"in {place}; say what it holds, or ignore it."
            )
            yield Problem(
                self.columns[at].heading[:60] or f"Column {at + 1}", Note(fault, Step.ASSIGN_COLUMN(str(at + 1))), name
            )

    def _goes_to(self, place: str, platforms: Sequence[Platform]) -> bool:
        if (entry := self.entries.get(place)) is None:
            return False
        return not platforms or not {None, *platforms}.isdisjoint(self.names.platforms(entry.post.accounts))


def _queues(ctx: Context) -> dict[str, Automation]:
    """A writer may name none, since even a draft would take a slot from another post."""
    ctx.actor.require(Role.REVIEWER, "put a post in a queue")
    with ctx.db.connect() as conn:
        found = automations.by_id(conn, ctx.owner, queues.ids(conn, ctx.owner))
    return {id_: each.readable for id_, each in found.items() if each.readable}


def says_draft(cells: Mapping[str, str]) -> bool | None:
    return _DRAFT.get(cells.get("draft", "").lower())


def written_time(row: Row) -> str:
    cells = row.cells
    if "at" in cells and "date" in cells and re.search(r"\d{4}|/", cells["at"]):  # `date` is a note, such as Monday
        return cells["at"]
    parts = [cells.get(column) for column in ("date", "at", "time")]
    if parts[0] and (parts[1] or parts[2]):  # a day with a column of times beside it may carry an empty time itself
        parts[0] = re.sub(r"[ T]00:00(:00)?$", "", parts[0])
    return " ".join(filter(None, parts))


def media_of(cells: Mapping[str, str]) -> list[tuple[str, int]]:
    """Each name with the post of the thread that shows it, from 0."""
    placed = [(1, cells.get("media", "")), *sorted(_numbered(cells, r"media_for_post_(\d+)").items())]
    return [(name, number - 1) for number, cell in placed if cell for name in names_in(cell)]


def _thread(cells: Mapping[str, str]) -> dict[str, Any]:
    """A Post's replies, wordings for single platforms and alt texts."""
    if not any(column.startswith(("text_", "alt", "media_")) for column in cells):
        return {}
    own = {each: _numbered(cells, rf"text(?:_(\d+))?_for_{each}") for each in LIMITS}
    texts = _numbered(cells, r"text_(\d+)")
    if not any(own.values()):  # a reply may be a picture alone
        texts = dict.fromkeys(_numbered(cells, r"media_for_post_(\d+)"), "") | texts
    alts = [each.strip() for each in cells["alt"].split("||")] if "alt" in cells else []
    return {
        "replies": _in_order(texts)[1:],
        "text_for": {platform: _in_order(found) for platform, found in own.items() if found},
        "alts": alts or _in_order(_numbered(cells, r"alt_(\d+)")),
    }


def _numbered(cells: Mapping[str, str], pattern: str) -> dict[int, str]:
    return {int(found[1] or 1): cell for column, cell in cells.items() if (found := re.fullmatch(pattern, column))}


def _in_order(cells: Mapping[int, str]) -> list[str]:
    return [cells.get(number, "") for number in range(1, max(cells, default=0) + 1)]


def _time(written: str, zone: str | None, order: DateOrder | None, draft: bool) -> datetime | None:
    if not (written or draft):
        raise InputError([Problem("at", "is empty; give a time, or write draft in a column named status or draft")])
    return checked_moment(written, zone, order) if written else None


def _links(cell: str) -> list[str]:
    links = parts_of(cell, r",?\s+|,(?=https?://)")
    if not all(map(_LINK.fullmatch, links)):
        fix = "if it is part of the text, put that in double quotes"
        raise InputError([Problem("link", f"{quoted(cell)} is not a web address; {fix}")])
    return links
