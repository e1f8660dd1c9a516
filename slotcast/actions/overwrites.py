"""Edits to an automation that its file lacks, and what applying the file undoes of them."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, func, select, update

from slotcast.context import Context, Role, needs
from slotcast.lifecycle.saving import Edit
from slotcast.schemas.automation import Automation
from slotcast.store.automations import Stored
from slotcast.store.database import upsert
from slotcast.store.tables.access import automation_edits
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches
from slotcast.support.errors import NotFoundError

MOST_LINES = 20
LONGEST_VALUE = 100
_edits = automation_edits.c


def remember(conn: Connection, owner: str, edits: Sequence[Edit]) -> None:
    """Keep what each was before its first edit since a file was applied."""
    for is_new in {edit.old is None for edit in edits}:
        statement, some = upsert(conn, automation_edits), [edit for edit in edits if (edit.old is None) == is_new]
        base = statement.excluded.base if is_new else func.coalesce(_edits.base, statement.excluded.base)
        rows = [{"owner_id": owner, "automation_id": new.id, "base": _spec(old)} for old, new, _ in some]
        conn.execute(
            statement.on_conflict_do_update(index_elements=["owner_id", "automation_id"], set_={"base": base}), rows
        )


def foresee(conn: Connection, owner: str, edits: Sequence[Edit]) -> list[str]:
    """What saving these from files would undo."""
    undone = _undone(conn, owner, edits)
    return [_told(f"Applying would undo edits to {id_} that its file lacks:", lines) for id_, lines in undone.items()]


def record(conn: Connection, owner: str, ids: Collection[str], edits: Sequence[Edit]) -> list[str]:
    """Files are being applied for these ids. Keep each edited version that they overwrite, and say what is undone."""
    undone, notes = _undone(conn, owner, edits), list[str]()
    mine = update(automation_edits).where(_edits.owner_id == owner)
    for old, new, _ in edits:
        if old and (lines := undone.get(new.id)):
            conn.execute(mine.where(_edits.automation_id == new.id).values(replaced=old.spec))
            told = _told(f"This undid edits to {new.id} that its file lacks:", lines)
            notes.append(Note(f"{told}\nThe edited version is kept.", Step.SHOW_REPLACED(new.id)))
    for some in batches(list(ids)):
        conn.execute(mine.where(_edits.automation_id.in_(some)).values(base=None))
    return notes


@needs(Role.ADMIN)
def replaced(ctx: Context, automation_id: str) -> Automation:
    """The automation as it was before a file last undid edits to it."""
    query = select(_edits.replaced).where(_edits.owner_id == ctx.owner, _edits.automation_id == automation_id)
    for spec in filter(None, ctx.db.values(query)):
        return Automation.model_validate_json(spec)
    raise NotFoundError(f"No file has undone an edit to {automation_id!r}.")


def _spec(old: Stored | None) -> str:
    return old.readable.model_dump_json() if old and old.readable else "{}"


def _undone(conn: Connection, owner: str, edits: Sequence[Edit]) -> dict[str, list[str]]:
    edited = select(_edits.automation_id, _edits.base).where(_edits.owner_id == owner, _edits.base.is_not(None))
    by_id, undone = {edit.new.id: edit for edit in edits}, {}
    for some in batches(list(by_id)):
        for id_, base in conn.execute(edited.where(_edits.automation_id.in_(some))).all():
            old, new, _ = by_id[id_]
            if old and old.readable:
                stored, given = (each.model_dump(mode="json") for each in (old.readable, new))
                undone[id_] = list(_reversals("", json.loads(base), stored, given))
    return {id_: lines for id_, lines in undone.items() if lines}


def _reversals(path: str, base: Any, stored: Any, given: Any) -> Iterator[str]:
    """Each place where `stored` has left `base`, and `given` does not follow it."""
    if stored in (base, given):
        return
    if isinstance(stored, dict) and isinstance(given, dict):
        for key in stored | given:
            before = base.get(key) if isinstance(base, dict) else None
            yield from _reversals(f"{path}.{key}".removeprefix("."), before, stored.get(key), given.get(key))
    elif isinstance(stored, list) and isinstance(given, list):
        yield from _list_reversals(path, base if isinstance(base, list) else [], stored, given)
    else:
        yield f"{path}: {_shown(stored)} becomes {_shown(given)}"


def _list_reversals(path: str, *lists: list[Any]) -> Iterator[str]:
    base, stored, given = ({json.dumps(item, sort_keys=True): item for item in each} for each in lists)
    yield from (f"{path}: loses {_shown(stored[key])}" for key in stored if key not in base and key not in given)
    yield from (f"{path}: gets back {_shown(given[key])}" for key in given if key in base and key not in stored)
    was, now, then = (
        [key for key in each if key in base and key in stored and key in given] for each in (base, stored, given)
    )
    if now not in (was, then):
        yield f"{path}: loses its new order"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if each not in (None, "", [])}
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}..."


def _told(heading: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - MOST_LINES:,} more"] if lines[MOST_LINES:] else []
    return "\n  ".join([heading, *lines[:MOST_LINES], *more])
