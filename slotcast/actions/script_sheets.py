"""An automation's scripts or hooks, out of a spreadsheet."""

import re
from typing import Any

from pydantic import ValidationError

from slotcast.actions import automations
from slotcast.content.pool import script_key
from slotcast.context import Context, Role, needs
from slotcast.imports.sheet_layout import Layout, words_of
from slotcast.imports.spreadsheets_in import Imported, Row, all_or_none, headed_table, read_sheet
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.content import Script
from slotcast.schemas.look import SlideLook
from slotcast.schemas.problems import problems_of
from slotcast.support.errors import ConflictError, InputError, Problem

_NUMBERED = re.compile(r"(?:slide|post|tweet) ?(\d{1,2})")
_SYNONYMS = {"picture": "image", "photo": "image", "alt text": "alt"}
_SETTING = re.compile(rf"(.+?) ({'|'.join([*SlideLook.model_fields, *_SYNONYMS])})")  # such as "slide 2 layout"
_SLIDES = {"hook": "0", "slides": "slides", "caption": "caption", "title": "title"}
_POSTS = dict.fromkeys(("text", "post", "posts", "tweet", "content"), "0") | {"first comment": "first_comment"}


def _script_layout(columns: dict[str, str]) -> Layout:
    """A column of slides or posts is named by its place among them."""

    def place(heading: str) -> str | None:
        return str(int(found[1]) + 1) if (found := _NUMBERED.fullmatch(heading)) else columns.get(heading)

    def column(heading: str) -> str | None:
        found = _SETTING.fullmatch(words_of(heading)) if "slides" in columns else None
        if found and (slide := place(found[1])) and slide.isdigit():
            return f"slide {slide} {_SYNONYMS.get(found[2], found[2])}"
        return place(words_of(heading))

    return Layout(column, lambda named: any(column.isdigit() or column == "slides" for column in named))


# Each with an example of its header.
LAYOUTS = {
    "slideshow": (_script_layout(_SLIDES | {"cta": "999", "call to action": "999"}), "slide 1,slide 2,slide 3,caption"),
    "text": (_script_layout(_POSTS), "text,first comment"),
    "hooks": (Layout(lambda heading: "hook" if words_of(heading) in {"hook", "hooks"} else None, bool), "hook"),
}


@needs(Role.WRITER)
@all_or_none()
def import_scripts(
    ctx: Context, automation_id: str, name: str, data: bytes, sheet: str | None = None, encoding: str | None = None
) -> Imported:
    """Add the rows that the automation lacks: as scripts if it has scripts, and as hooks if it has a topic."""
    stored = automations.get(ctx, automation_id)
    automation, content = stored.automation, stored.automation.content
    if not (content.scripts or content.topic or content.topics):
        raise ConflictError(f"{automation.id} writes from themes or feeds, so it takes no scripts or hooks.")
    key = "scripts" if content.scripts else "hooks"
    layout, example = LAYOUTS[automation.kind if content.scripts else key]
    lines = read_sheet(name, data, layout, sheet, encoding)
    table = headed_table(lines, layout, f"Start it with a row such as: {example}")
    document = automation.model_dump(mode="json")
    listed, problems = document["content"][key], list[Problem]()
    known, places = {_identity(each) for each in listed}, dict[int, str]()
    for row in table.rows:
        problems += row.problems
        try:
            item = _script(row, automation) if content.scripts else row.cells.get("hook", "")
        except ValidationError as failure:
            problems += problems_of(failure, row.place)
            continue
        if not row.problems and _identity(item) not in known:
            known.add(_identity(item))
            places[len(listed)] = row.place
            listed.append(item)
    try:
        changed = parse_automation(document)
        automations.validate(ctx, [changed])
    except InputError as error:
        problems += [_at_row(problem, places) for problem in error.problems]
    if problems:
        raise table.refusal(problems)
    notes = automations.apply(ctx, [changed], {changed.id: stored.version}).notes if places else []
    added, existing = len(places), len(table.rows) - len(places)
    summary = f"Added {added:,} {key[:-1] if added == 1 else key} to {automation.id}; {existing:,} there already."
    return Imported(added=added, existing=existing, notes=[summary, *table.notes, *notes])


def _script(row: Row, automation: Automation) -> dict[str, Any]:
    numbered: dict[int, list[Any]] = {int(column): [cell] for column, cell in row.cells.items() if column.isdigit()}
    settings: dict[int, dict[str, str]] = {}
    for column, cell in row.cells.items():
        if column.startswith("slide ") and cell:
            _, place, key = column.split()
            settings.setdefault(int(place), {})[key] = cell if key in ("image", "alt") else cell.lower()
    for at, own in settings.items():
        if at in numbered or "image" in own:  # a style that was filled down a column makes no slide
            numbered[at] = [{"text": "".join(numbered.get(at, [])), **own}]
    together = [part for part in re.split(r"[|\n]", row.cells.get("slides", "")) if part.strip()]
    numbered[1] = together + numbered.get(1, [])  # after the hook, before "slide 1"
    parts = [part for _, cells in sorted(numbered.items()) for part in cells]
    rest = {column: cell for column, cell in row.cells.items() if column in {"caption", "title", "first_comment"}}
    script = Script.model_validate({"slides" if automation.kind == "slideshow" else "posts": parts, **rest})
    return script.model_dump(mode="json")


def _identity(item: object) -> str:
    return item.casefold() if isinstance(item, str) else script_key(Script.model_validate(item))


def _at_row(problem: Problem, places: dict[int, str]) -> Problem:
    found = re.fullmatch(r"content\.(?:scripts|hooks)\[(\d+)\]\.?(.*)", problem.field)
    return Problem(found[2], problem.message, places[int(found[1])]) if found and int(found[1]) in places else problem
