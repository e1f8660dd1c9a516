"""Importing one-off posts from a spreadsheet, and showing what was understood."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import Field

from slotcast.actions.one_offs import post_imports, post_saving
from slotcast.actions.one_offs.post_media import MediaSaver, media_saver
from slotcast.actions.one_offs.post_plans import Plan
from slotcast.actions.one_offs.post_repeats import stored_posts
from slotcast.actions.one_offs.post_rows import PostSheet, Reading, written_time
from slotcast.checks.posts import Entry, day_problems
from slotcast.context import Context, Role, needs
from slotcast.imports.post_columns import IGNORE, LAYOUT
from slotcast.imports.sheet_files import SheetFiles, Source
from slotcast.imports.spreadsheets_in import Imported, Row, all_or_none, read_sheet
from slotcast.lifecycle.withdrawals import changing
from slotcast.schemas.platforms import LIMITS
from slotcast.schemas.post import Post
from slotcast.schemas.views import FieldProblem, Time, View
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import Problem

Mode = Literal["save", "check", "preview"]  # the last two save nothing, and only a preview reports problems as data
MOST_THUMBNAILS = 200


class ShownColumn(View):
    heading: str
    holds: str | None = Field(description="None if it is not used; `ignore` if that was asked for")
    example: str


class ShownRow(View):
    place: str
    outcome: Literal["new", "updated", "there already", "refused"]
    remark: str
    text: str
    more: dict[str, str] = Field({}, description="Its replies, other wordings, alt texts and first comment, by label")
    at: Time | None = None
    local_time: str = Field(description="In the row's zone; as written if it could not be read")
    accounts: list[str]
    media: list[str] = Field(description="As the sheet names them")
    picture: str | None = Field(None, description="The key of the first one in `thumbnails`")
    draft: bool = False
    problems: list[FieldProblem]


class ImportedPosts(Imported):
    id: str | None = Field(description="To undo it by. None if nothing was saved")
    updated: int
    problems: list[FieldProblem] = Field(description="Those that belong to no row")
    columns: list[ShownColumn]
    rows: list[ShownRow] = Field(description="Only where nothing is saved")
    thumbnails: dict[str, str] = Field({}, description="As data URLs, in a preview")

    @property
    def problem_count(self) -> int:
        return len(self.problems) + sum(len(row.problems) for row in self.rows)


@needs(Role.WRITER, everywhere=True)
@all_or_none()
def import_posts(
    ctx: Context,
    name: str,
    data: bytes,
    source: Source,
    reading: Reading,
    mode: Mode = "save",
    thumbnails: bool = False,
) -> ImportedPosts:
    """Save every new or corrected row, or none. All of a writer's are drafts."""
    reading = reading if ctx.actor.may(Role.REVIEWER) else replace(reading, draft=True)
    sheet = PostSheet(ctx, read_sheet(name, data, LAYOUT, reading.sheet, reading.encoding), reading)
    with TemporaryDirectory() as scratch, media_saver(ctx, token_hex(10)) as saver:
        files = SheetFiles(source, Path(scratch), ctx.settings.slotcast_allow_private_urls)
        plan, problems, notes = _carry_out(ctx, name, sheet, files, saver, mode)
        rows = [] if mode == "save" else list(_shown_rows(plan, problems))
        pictures = _thumbnails(ctx, rows) if thumbnails else {}
        if mode != "save" or not plan.new:
            saver.clear()
    id_ = saver.folder if mode == "save" and plan.entries else None
    existing = len(sheet.entries.keys() - {each.source for each in plan.entries} - {each.source for each in problems})
    summary = Note(_summary(plan, existing, mode == "save"), id_ and Step.UNDO_IMPORT(id_))
    return ImportedPosts(
        id=id_,
        added=len(plan.new),
        updated=len(plan.corrections),
        existing=existing,
        notes=[*[summary] * (not problems), *sheet.table.notes, *notes],
        problems=[FieldProblem.model_validate(each) for each in problems if each.source not in plan.cells],
        columns=list(_shown_columns(sheet)),
        rows=rows,
        thumbnails=pictures,
    )


def _carry_out(
    ctx: Context, name: str, sheet: PostSheet, files: SheetFiles, saver: MediaSaver, mode: Mode
) -> tuple[Plan, list[Problem], list[str]]:
    """The plan is made before the transaction, since media take long, and again if the posts changed meanwhile."""
    stored = ctx.db.call(stored_posts, ctx.owner)
    plan = Plan(sheet, stored, files, saver)
    sound = mode == "save" and not (sheet.problems or plan.problems)
    updates = post_imports.updates_for(ctx, plan) if sound else None
    with changing(ctx) as change:
        if mode == "save" and (latest := stored_posts(change.conn, ctx.owner)) != stored:
            plan, updates = Plan(sheet, latest, files, saver), None
        found = [*sheet.problems, *plan.problems, *day_problems(change.conn, ctx.owner, plan.entries)]
        problems = list(map(sheet.at_column, found))
        if problems and mode != "preview":
            raise sheet.table._replace(headings={}).refusal(problems)
        post_saving.require_running(change, plan.entries)
        change.notes += post_saving.warnings(change, plan.entries)
        if mode == "save" and plan.entries:
            post_imports.save(change, name, plan, updates or post_imports.updates_for(ctx, plan))
    return plan, problems, change.notes


def _summary(plan: Plan, existing: int, saved: bool) -> str:
    drafts, times = sum(entry.draft for entry in plan.new), [entry.at for entry in plan.new if entry.at]
    line = f"{'Imported' if saved else 'Would import'} {counted(len(plan.new), 'post')}"
    line += f" ({drafts:,} as draft{'s' * (drafts > 1)})" if drafts else ""
    if times:
        first, last = clock.show(min(times)), clock.show(max(times))
        line += f", for {first}" if first == last else f", from {first} to {last}"
    if plan.corrections:
        back = sum(each.before.cancelled for each in plan.corrections)
        line += f". {'Updated' if saved else 'Would update'} {counted(len(plan.corrections), 'post')}"
        line += f", of which {back:,} had been cancelled" if back else ""
    line += f". {existing:,} {'was' if existing == 1 else 'were'} there already" if existing else ""
    line += f". Changes made here were kept in {counted(len(plan.differing), 'post')}" if plan.differing else ""
    return f"{line}."


def _shown_columns(sheet: PostSheet) -> Iterator[ShownColumn]:
    for at, column in enumerate(sheet.columns):
        example = next((line.cells[at] for line in sheet.lines if any(line.cells[at : at + 1])), "")
        holds = IGNORE if column.ignored else column.holds
        yield ShownColumn(heading=column.heading, holds=holds, example=example[:100])


def _shown_rows(plan: Plan, problems: list[Problem]) -> Iterator[ShownRow]:
    faults: dict[str, list[FieldProblem]] = defaultdict(list)
    for problem in problems:
        faults[problem.source].append(FieldProblem.model_validate(problem))
    said: dict[str, tuple[Entry, str, str]] = {
        place: (post.entry(), "there already", "What was changed here is kept." * (place in plan.differing))
        for place, post in plan.kept.items()
    }
    for before, entry, _, what in plan.corrections:
        changed = ", ".join(plan.sheet.table.headings.get(name, name) for name in what)
        remark = "It was cancelled, and comes back." if before.cancelled else f"New: {changed}."
        said[entry.source] = entry, "updated", remark
    said |= {entry.source: (entry, "new", "") for entry in plan.new}
    for row in plan.sheet.table.rows:
        entry_, outcome, remark = said.get(row.place) or (plan.sheet.entries.get(row.place), "there already", "")
        about = {"place": row.place, "outcome": "refused" if row.place in faults else outcome, "remark": remark}
        rest = {"media": plan.media[row.place], "problems": faults.get(row.place, [])}
        yield ShownRow.model_validate(about | rest | (_as_posted(entry_) if entry_ else _as_written(row)))


def _as_posted(entry: Entry) -> dict[str, object]:
    local = entry.at and f"{entry.at.astimezone(load_zone(entry.timezone)):%a %d %b %Y %H:%M} {entry.timezone}"
    return {
        "text": entry.post.text or entry.post.idea,
        "more": _more(entry.post),
        "at": entry.at,
        "local_time": local or (f"In the queue {entry.queue}" if entry.queue else ""),
        "accounts": entry.post.accounts,
        "picture": entry.attached.keys[0] if entry.attached.images else None,
        "draft": entry.draft,
    }


def _more(post: Post) -> dict[str, str]:
    more = {f"Post {number}": text for number, text in enumerate(post.replies, 2)}
    for platform, texts in post.text_for.items():
        more |= {f"Post {number} for {LIMITS[platform].name}": text for number, text in enumerate(texts, 1)}
    more |= {"Alt text": " || ".join(post.alts), "First comment": post.first_comment}
    return {label: text for label, text in more.items() if text}


def _as_written(row: Row) -> dict[str, object]:
    accounts = [row.cells[column] for column in ("account", "channel") if column in row.cells]
    return {"text": row.cells.get("text", ""), "local_time": written_time(row), "accounts": accounts}


def _thumbnails(ctx: Context, rows: list[ShownRow]) -> dict[str, str]:
    from slotcast.render.attachments import thumbnail_url

    keys = list(dict.fromkeys(row.picture for row in rows if row.picture))[:MOST_THUMBNAILS]
    return {key: thumbnail_url(ctx.media.get(key)) for key in keys if ctx.media.has(key)}
