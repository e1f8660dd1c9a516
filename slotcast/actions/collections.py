"""Collections of photos: adding, listing and removing."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from slotcast.accounts.reach import Reach
from slotcast.actions import guards
from slotcast.content import library
from slotcast.content.library import checked_name, collections_named, image_key, in_collection, stored_automations
from slotcast.content.model import content_of
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.mending import restart_mended
from slotcast.runs.records import Run
from slotcast.schemas.views import Advised, Sentence, Time, View
from slotcast.store.database import lock_subject, upsert
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import images, runs
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.errors import ConflictError, ForbiddenError, InputError, NotFoundError, PermanentError, Problem
from slotcast.support.reasons import Code

if TYPE_CHECKING:
    from slotcast.imports.image_files import Found, Upload
    from slotcast.render.photos import Photo

THREADS = min(4, os.cpu_count() or 1)
_WRITERS = THREADS + 6  # enough that no core idles while files go to a disk or a bucket
MOST_NAMED = 5
STILL_EDITABLE = timedelta(days=1)  # after its slot, while a post may be stuck at PostFast

# Shared by all callers, as each thread holds one decoded photo and loads a face detector of its own.
_decoders = ThreadPoolExecutor(THREADS, thread_name_prefix="photos")


class Added(View):
    collection: str
    added: list[str] = Field(default=[])
    restored: list[str] = Field(default=[], description="Photos that it stored already, but whose files were lost")
    duplicates: list[str] = Field(default=[])
    strays: list[str] = Field(default=[], description="Files that are not pictures")
    unreadable: list[Problem] = Field(default=[])


class Removal(Advised):
    removed: int
    notes: list[Sentence] = Field(description="What still depends on the photos")


class Collection(View):
    name: str
    images: int


class Image(View):
    id: str
    name: str
    width: int
    height: int
    added_at: Time
    description: str | None
    key: str = Field(description="Its media key")
    focus: tuple[float, float] | None = Field(description="The point that a person chose, across and down from 0 to 1")
    credit: str | None = Field(description="Whose a stock photo is")
    credit_url: str | None


@needs(Role.WRITER)
def add_images(
    ctx: Context,
    collection: str,
    sources: "Iterable[Path | Upload]",
    *,
    skip_unreadable: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Added:
    """Add files, folders, zip files and `(name, bytes)` uploads: all of them, or on any error none."""
    from slotcast.imports.image_files import Finder

    result = Added(collection=checked_name(collection))
    require_may_add(ctx, result.collection)
    with ExitStack() as stack:
        finder = Finder(stack)
        found, result.strays = finder.find(sources), finder.strays
        if not found:
            raise InputError([Problem("", "No pictures were found. Give JPEG, PNG, WebP, HEIC or AVIF files.")])
        return add_found(ctx, result, found, {}, skip_unreadable, progress)


def may_add(ctx: Context, collection: str) -> bool:
    try:
        require_may_add(ctx, checked_name(collection))
    except ForbiddenError:
        return False
    return True


@needs(Role.WRITER)
def require_may_add(ctx: Context, collection: str) -> None:
    """A new photo can be on an automation's next post, and can restart one that had none."""
    with ctx.db.connect() as conn:
        users = (
            each
            for each in stored_automations(conn, ctx.owner, collection, live=False)
            if collection
            in {*collections_named(each), *(name.partition("/")[0] for name in library.pictures_named(each))}
        )
        guards.require_may_affect(conn, ctx, users, f"the collection {collection}")


def add_found(
    ctx: Context,
    result: Added,
    found: "list[Found]",
    details: Mapping[str, Mapping[str, str | None]],
    skip_unreadable: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Added:
    """`details` has more columns for each file, by its name."""
    stored: set[str] = set()  # files that no row names yet
    try:
        rows = [{**row, **details.get(row["name"], {})} for row in _prepare(ctx, found, result, stored, progress)]
        if result.unreadable and not (skip_unreadable and (rows or result.duplicates or result.restored)):
            advice = "" if skip_unreadable else " To add the readable ones, use --skip-unreadable."
            *others, last = result.unreadable
            raise InputError([*others, replace(last, message=f"{last.message} Nothing was added.{advice}")])
        _register(ctx, rows, result, stored)
    finally:
        _delete_files(ctx, stored)
    restart_mended(ctx, Code.NO_PHOTOS, Code.FILES_LOST)
    return result


class _Master(NamedTuple):
    digest: str
    photo: "Photo"


def _master(file: "Found", is_present: Callable[[str], bool]) -> _Master | Problem | None:
    """None if the collection already has the file."""
    from slotcast.render.photos import prepare_photo

    try:
        digest = sha256(data := file.read()).hexdigest()
        return None if is_present(digest) else _Master(digest, prepare_photo(data))
    except PermanentError as error:
        return Problem("", str(error), file.name)


def _prepare(
    ctx: Context, found: "list[Found]", result: Added, stored: set[str], progress: Callable[[int, int], None]
) -> list[dict[str, Any]]:
    """Store a master of each new picture, and return the rows for them."""
    with ctx.db.connect() as conn:
        ids = conn.execute(select(images.c.digest, images.c.id).where(in_collection(ctx.owner, result.collection)))
        known = {row.digest: row.id for row in ids}

    def is_present(digest: str) -> bool:
        return digest in known and ctx.media.has(image_key(ctx.owner, known[digest]))

    def store(file: "Found") -> dict[str, Any] | Problem | list[str]:
        """Its new row, its fault, or the list of `result` that it belongs in."""
        master = _decoders.submit(_master, file, is_present).result()
        if not isinstance(master, _Master):
            return master or result.duplicates
        if master.digest in known:  # under its old id, by which runs know it
            _restore(ctx, known[master.digest], master.photo)
            return result.restored
        stored.add(image_id := uuid4().hex[:16])
        _put_files(ctx, image_id, master.photo)
        size = {"width": master.photo.width, "height": master.photo.height}
        row = {"id": image_id, "digest": master.digest, "name": PurePath(file.name).name[:200]}
        return row | size | {"subject": master.photo.subject.model_dump(mode="json")}

    rows = []
    writers = ThreadPoolExecutor(_WRITERS)
    try:
        for done, (file, outcome) in enumerate(zip(found, writers.map(store, found), strict=True), 1):
            if isinstance(outcome, Problem):
                result.unreadable.append(outcome)
            elif isinstance(outcome, dict):
                rows.append(outcome)
            else:
                outcome.append(PurePath(file.name).name)
            progress(done, len(found))
    finally:
        writers.shutdown(cancel_futures=True)
    return rows


def _restore(ctx: Context, image_id: str, photo: "Photo") -> None:
    """A photo of the first release was stored cropped, so what was found in that no longer holds."""
    library.forget_crops(ctx, image_id)
    _put_files(ctx, image_id, photo)
    with ctx.db.transaction() as conn:
        before = conn.scalar(select(images.c.subject).where(images.c.id == image_id)) or {}
        subject = photo.subject.focused_on(before.get("focus")).model_dump(mode="json")
        conn.execute(update(images).where(images.c.id == image_id).values(subject=subject))


def _put_files(ctx: Context, image_id: str, photo: "Photo") -> None:
    from slotcast.render.crops import USUAL

    ctx.media.put(image_key(ctx.owner, image_id), photo.jpeg)
    ctx.media.put(library.crops_key(ctx.owner, image_id, photo.subject.crops_key, USUAL), photo.cut)


def _delete_files(ctx: Context, image_ids: Iterable[str]) -> None:
    for image_id in image_ids:
        ctx.media.delete(image_key(ctx.owner, image_id))
        library.forget_crops(ctx, image_id)


def _register(ctx: Context, rows: list[dict[str, Any]], result: Added, stored: set[str]) -> None:
    """The unique index decides duplicates, also between two adds at once."""
    if not rows:
        return
    same = {"owner_id": ctx.owner, "collection": result.collection, "added_at": clock.now()}
    with ctx.db.transaction() as conn:
        lock_subject(conn, "images", ctx.owner)
        statement = upsert(conn, images).on_conflict_do_nothing().returning(images.c.id)
        new = set(conn.scalars(statement, [row | same for row in rows]))
        stored -= new  # before the commit: if its outcome is unknown, a spare file beats a row without one
    for row in rows:
        (result.added if row["id"] in new else result.duplicates).append(row["name"])


def list_collections(ctx: Context) -> list[Collection]:
    name = images.c.collection
    query = select(name, func.count()).where(images.c.owner_id == ctx.owner, name.is_not(None)).group_by(name)
    return [Collection(name=name, images=count) for name, count in sorted(ctx.db.rows(query))]


def list_images(ctx: Context, collection: str) -> list[Image]:
    query = select(images).where(in_collection(ctx.owner, collection))
    rows = ctx.db.rows(query.order_by(images.c.added_at, images.c.name))
    if not rows:
        raise _no_collection(collection)
    return [
        Image(**row._asdict(), key=image_key(ctx.owner, row.id), focus=(row.subject or {}).get("focus")) for row in rows
    ]


def find_image(listed: Iterable[Image], collection: str, name: str) -> Image:
    """By its id or its file name."""
    matches, advice = [image for image in listed if name in (image.id, image.name)], Step.PHOTOS(collection)
    if not matches:
        raise NotFoundError(Note(f"'{collection}' has no image '{name}'.", advice))
    if len(matches) > 1:
        raise ConflictError(Note(f"'{collection}' has {len(matches)} images named '{name}': give an id.", advice))
    return matches[0]


@needs(Role.ADMIN)
def remove_images(ctx: Context, collection: str, wanted: Iterable[str]) -> Removal:
    """Remove images by id or by file name."""
    listed = list_images(ctx, collection)
    chosen = {find_image(listed, collection, name).id for name in wanted}
    return _remove(ctx, collection, images.c.id.in_(chosen))


@needs(Role.ADMIN)
def remove_collection(ctx: Context, collection: str) -> Removal:
    removal = _remove(ctx, collection)
    if not removal.removed:
        raise _no_collection(collection)
    return removal


def users_of(ctx: Context, collection: str) -> list[str]:
    """The automations that name it, paused ones too."""
    with ctx.db.connect() as conn:
        return list(filter(Reach(conn, ctx).has_automation, _users(conn, ctx.owner, checked_name(collection), False)))


def _no_collection(name: str) -> NotFoundError:
    return NotFoundError(Note(f"There is no collection named '{name}'.", Step.COLLECTIONS()))


def _remove(ctx: Context, collection: str, *which: ColumnElement[bool]) -> Removal:
    """Take images out of the rotation. A file that a run still shows is kept until a later removal."""
    here = in_collection(ctx.owner, collection)
    with ctx.db.transaction() as conn:
        lock_subject(conn, "images", ctx.owner)
        shown_by_name = _named_by_live(conn, ctx.owner, library.stored_name(collection))
        removed = set(conn.scalars(update(images).where(here, *which).values(collection=None).returning(images.c.id)))
        notes = _still_showing(conn, ctx.owner, removed)
        for picture, user in shown_by_name.items():
            if not _is_stored(conn, ctx.owner, picture):
                raise ConflictError(f"{user} shows {picture}. Change that slide first, or pause the automation.")
        if removed and conn.scalar(select(images.c.id).where(here).limit(1)) is None:
            notes += _left_without(conn, ctx.owner, checked_name(collection))
        out = select(images.c.id).where(images.c.owner_id == ctx.owner, images.c.collection.is_(None))
        unshown = sorted(set(conn.scalars(out)) - set(_shown(conn, ctx.owner)))
        for batch in batches(unshown):
            conn.execute(delete(images).where(images.c.id.in_(batch)))
    _delete_files(ctx, unshown)
    return Removal(removed=len(removed), notes=notes)


def _named_by_live(conn: Connection, owner: str, collection: str) -> dict[str, str]:
    """The collection's pictures that slides name, each with an automation that does."""
    live = stored_automations(conn, owner, collection, live=True)
    named = {name: each.id for each in live for name in library.pictures_named(each)}
    return {name: user for name, user in named.items() if _is_stored(conn, owner, name)}


def _is_stored(conn: Connection, owner: str, picture: str) -> bool:
    try:
        return bool(library.image_named(conn, owner, picture))
    except NotFoundError:
        return False


def _users(conn: Connection, owner: str, collection: str, live: bool) -> list[str]:
    likely = stored_automations(conn, owner, collection, live=live)
    return [each.id for each in likely if collection in collections_named(each)]


def _left_without(conn: Connection, owner: str, collection: str) -> list[str]:
    """Refuses to leave a live automation without photos, and names the others."""
    if users := _users(conn, owner, collection, live=True):
        raise ConflictError(
            f"That would leave {', '.join(users)} with no photos in '{collection}'. "
            "Add the new photos first, or pause the automation."
        )
    if not (users := _users(conn, owner, collection, live=False)):
        return []
    return [Note(f"{', '.join(users)} cannot post until '{collection}' has photos again.", Step.ADD_PHOTOS(collection))]


def _still_showing(conn: Connection, owner: str, removed: set[str]) -> list[str]:
    """A post that is made keeps its photos, since a person may have approved it as it is."""
    coming = runs.c.status.in_([*WORKING, *WAITING]) | (
        (runs.c.status == RunStatus.POSTED) & (runs.c.scheduled_for > clock.now())
    )
    rows = conn.execute(select(runs).where(runs.c.owner_id == owner, coming).order_by(runs.c.scheduled_for, runs.c.id))
    made = (Run(*row) for row in rows if row.content)
    showing = [run for run in made if not removed.isdisjoint(chain(*content_of(run).photos))]
    notes: list[str] = [
        Note(f"{run.label} still shows a removed photo, and goes out with it unless you swap it.", Step.SHOW(run.id))
        for run in showing[:MOST_NAMED]
    ]
    if rest := showing[MOST_NAMED:]:
        notes.append(f"The same holds for {counted(len(rest), 'more post')}.")
    return notes


def _shown(conn: Connection, owner: str) -> Iterator[str]:
    """The photos of every run that might be drawn again."""
    undone = runs.c.status.not_in((RunStatus.POSTED, RunStatus.SKIPPED)) | (
        runs.c.scheduled_for >= clock.now() - STILL_EDITABLE
    )
    shown = select(runs.c.content["photos"], runs.c.content["candidates"])
    for photos, candidates in conn.execute(shown.where(runs.c.owner_id == owner, runs.c.content.is_not(None), undone)):
        for cells in [*(photos or []), *(candidates or {}).values()]:
            yield from cells
