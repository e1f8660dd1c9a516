"""What importing a sheet would do to the stored posts, row by row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from slotcast.actions.one_offs.post_media import MediaSaver, Placed
from slotcast.actions.one_offs.post_repeats import (
    Repeats,
    Stored,
    Told,
    corrections,
    differences,
    fields_of,
    placed_stems,
    with_fields,
)
from slotcast.actions.one_offs.post_rows import PostSheet, media_of, says_draft
from slotcast.checks.posts import Entry, past, platform_problems
from slotcast.content.threads import stays_draft
from slotcast.imports.sheet_files import SheetFiles
from slotcast.schemas.post import Attached
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, Problem


class Correction(NamedTuple):
    before: Stored
    entry: Entry
    told: Told
    what: list[str]


class Plan:
    """Making one stores new media, and nothing else."""

    def __init__(self, sheet: PostSheet, stored: Sequence[Stored], files: SheetFiles, saver: MediaSaver) -> None:
        self.sheet, self.files, self.saver, self.states = sheet, files, saver, sheet.states()
        self.new: list[Entry] = []
        self.told: dict[str, Told] = {}  # by the id of a new post
        self.corrections: list[Correction] = []
        self.kept: dict[str, Stored] = {}  # by row: the post that stays as it is
        self.differing: set[str] = set()  # of those rows, the ones that say something else
        self.problems: list[Problem] = []
        self.cells = {row.place: row.cells for row in sheet.table.rows}
        self.placed = {place: media_of(cells) for place, cells in self.cells.items()}
        self.media = {place: [name for name, _ in placed] for place, placed in self.placed.items()}
        self.repeats = Repeats(stored, sheet.entries.values(), sheet.names)
        coming = (place for place, entry in sheet.entries.items() if entry.draft or not _is_past(entry))
        files.fetch_ahead(name for place in coming for name in self.media[place])
        for entry in sheet.entries.values():
            try:
                self._take(entry)
            except InputError as error:
                self.problems += [replace(problem, source=entry.source) for problem in error.problems]

    @property
    def entries(self) -> list[Entry]:
        return [*self.new, *(each.entry for each in self.corrections)]

    def _take(self, entry: Entry) -> None:
        repeated, fresh = self.repeats.split(entry, self.media[entry.source])
        for post in repeated:
            if entry.queue and entry.queue != post.queue and post.changeable:
                where = f"in the queue {post.queue}" if post.queue else "as a draft"
                fault = f"this row's post is stored {where}, and an import does not move it; cancel that post first"
                raise InputError([Problem("queue", fault)])
            if not (post.changeable and self._correct(post, entry)):
                self.kept[entry.source] = post
        if fresh:
            self.new.append(self._checked(self._held(replace(fresh, attached=self._attached(fresh)))))
            self.told[fresh.id] = self._told(entry, None)

    def _correct(self, post: Stored, row: Entry) -> bool:
        told = self._told(row, post)
        what = corrections(post, told)
        if self.sheet.reading.draft and not told.get("draft"):
            what.discard("draft")
        if not (what or post.cancelled):
            self.differing |= {row.source} if differences(post, told) else set()
            return False
        old = post.entry(row.source)
        entry = with_fields(old, {name: told[name] for name in what - {"draft", "media", "evergreen"}})
        if "evergreen" in what and post.queue:
            entry = replace(entry, evergreen_days=row.evergreen_days)
        if "media" in what and placed_stems(attached := self._attached(row)) != post.state["media"]:
            entry = with_fields(replace(entry, attached=attached), {"alts": told.get("alts")})
        else:
            what.discard("media")
        if "draft" in what or post.cancelled:
            entry = replace(entry, draft=row.draft or entry.unwritten)
        if (entry := self._held(entry)) == old and not post.cancelled:
            return False
        if not self.repeats.covers(row, post):
            fault = Note(
                "this row's post also goes to other accounts, so the row cannot change it.", Step.EDIT_POST(post.id)
            )
            raise InputError([Problem("accounts", fault)])
        platforms = self.sheet.names.platforms(post.accounts)
        entry = replace(entry, attached=self.saver.fit(entry.attached, platforms, entry.post.options))
        self.corrections.append(Correction(post, self._checked(entry), post.told | told, sorted(what)))
        return True

    def _told(self, entry: Entry, post: Stored | None) -> Told:
        spec, names = fields_of(entry.post) | {"evergreen": entry.evergreen_days}, self.media[entry.source]
        told: Told = {name: spec.get(name) for name in self.states}
        if "draft" in told:
            told["draft"] = says_draft(self.cells[entry.source])
        if "media" in told:
            try:
                digests = [f"{part}/{self.files.find(name)[1]}" for name, part in self.placed[entry.source]]
                told |= {"media": digests, "names": names}
            except InputError:
                if not (post and post.shows(names)):  # else the post has them already
                    raise
                del told["media"]
        return told

    def _attached(self, entry: Entry) -> Attached:
        paths = {name: self.files.find(name)[0] for name in self.media[entry.source]}
        try:
            files = [Placed(paths[name], part) for name, part in self.placed[entry.source]]
            return self.saver.attach(files, self.sheet.names.platforms(entry.post.accounts), entry.post.options)
        except InputError as error:
            (problem,) = error.problems
            named = (
                problem.message.replace(str(path), name) for name, path in paths.items() if str(path) in problem.message
            )
            raise InputError([replace(problem, message=next(named, problem.message))]) from None

    def _held(self, entry: Entry) -> Entry:
        """A thread that none of its accounts can post stays a draft."""
        threaded = entry.post.replies or entry.post.text_for
        accounts = map(self.sheet.names.account, entry.post.accounts)
        return replace(entry, draft=True) if threaded and stays_draft(entry.content, list(accounts)) else entry

    def _checked(self, entry: Entry) -> Entry:
        found = [past(entry.at)] if entry.at and _is_past(entry) and not entry.draft else []
        if not (entry.at or entry.draft or entry.queue):
            found.append(Problem("at", "the post has no time; give it one"))
        if found := found + platform_problems(entry, self.sheet.names):
            raise InputError(found)
        return entry


def _is_past(entry: Entry) -> bool:
    return entry.at is not None and entry.at <= clock.now()
