"""Files that the database names and the media store lacks, as after a deleted folder or an unmounted volume.

A worker compares the two every 30 minutes. New posts pass over lost photos, if their collection has enough others. A
photo that is added again keeps its id, so the runs that show it keep their pictures. Lost slides and videos are made
again before the run is posted, and at the next comparison for a run that waits for a person ahead of its slot.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from slotcast.content.library import assets_named, image_key
from slotcast.content.model import RunContent
from slotcast.context import Context, open_media
from slotcast.runs import causes, records, work
from slotcast.schemas.post import Attached
from slotcast.store import owners
from slotcast.store.database import lock_subject
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, WORKING
from slotcast.store.tables import assets, images, runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code, Reason

MOST_NAMED = 10


class Original(NamedTuple):
    """A file that only a person can bring back."""

    key: str
    kind: str  # collection, asset or post
    name: str  # of that collection, asset or post
    photo: str = ""  # its id, in a collection


def _originals(conn: Connection, owner: str) -> Iterator[Original]:
    photos = select(images.c.id, images.c.collection).where(
        images.c.owner_id == owner, images.c.collection.is_not(None)
    )
    yield from (Original(image_key(owner, id_), "collection", name, id_) for id_, name in conn.execute(photos))
    for key, name in conn.execute(select(assets.c.file, assets.c.name).where(assets.c.owner_id == owner)):
        yield Original(key, "asset", name)
    to_come = runs.c.owner_id == owner, runs.c.status.in_([*WORKING, *WAITING]), runs.c.media_at.is_not(None)
    for id_, files in conn.execute(
        select(posts.c.id, posts.c.attached).join(runs, runs.c.id == posts.c.id).where(*to_come)
    ):
        attached = Attached.model_validate(files)
        yield from (Original(key, "post", id_) for key in chain(attached.every_key, *attached.images.values()))


def lost_originals(ctx: Context) -> set[Original]:
    """Rows are read before and after the listing, so that a file which is just being added or removed is no loss."""
    with ctx.db.connect() as conn:
        expected = set(_originals(conn, ctx.owner))
    present = set(open_media(ctx.settings).files_in(ctx.owner)) if expected else set()
    if not (lost := {each for each in expected if each.key not in present}):
        return lost
    with ctx.db.connect() as conn:
        return lost.intersection(_originals(conn, ctx.owner))


def losses(ctx: Context) -> list[str]:
    """What is lost and how to mend it, a line for each collection, asset and post."""
    return _described(lost_originals(ctx))


def _described(lost: set[Original]) -> list[str]:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in sorted(lost):
        groups[each.kind, each.name].append(each.photo)
    lines = [_advice(kind, name, photos) for (kind, name), photos in sorted(groups.items())[:MOST_NAMED]]
    more = len(groups) - len(lines)
    return [*lines, f"{more:,} more collections, assets and posts have lost files."] if more else lines


def require_none(ctx: Context, consequence: str) -> None:
    """Raise if any owner has lost an original."""
    everyone = ctx.db.call(owners.everyone)
    lines = [
        Note(len(everyone) > 1 and f"Owner {owner}:", line)
        for owner in everyone
        for line in losses(ctx.for_owner(owner))
    ]
    if lines:
        raise PermanentError(Note(f"Files are missing from the media store. {consequence}", *lines, sep="\n"))


def _advice(kind: str, name: str, photos: list[str]) -> str:
    if kind == "collection":
        lost = f"The collection '{name}' has lost {counted(len(photos), 'photo')}."
        remove = len(photos) <= MOST_NAMED and Step.REMOVE_PHOTOS(name, *photos)
        return Note(lost, "Add the same files again.", Step.ADD_PHOTOS(name), remove)
    if kind == "asset":
        return Note(f"The asset '{name}' has lost its file.", Step.ADD_ASSET(name))
    return Note(f"The post {name} has lost its media.", Step.ATTACH(name))


def without_lost(content: RunContent, has: Callable[[str], bool]) -> RunContent:
    """Without the slides and videos whose files are gone, to be made again from the same words and photos."""
    slides = {ratio: keys for ratio, keys in content.slide_files.items() if all(map(has, keys))}
    videos = {ratio: key for ratio, key in content.video_files.items() if has(key)}
    pictures = {name: key for name, key in content.picture_files.items() if has(key)}
    return content.but(slide_files=slides, video_files=videos, picture_files=pictures)


def watch(ctx: Context) -> None:
    """Report lost originals, and draw again what a person is still to look at."""
    lost = lost_originals(ctx)
    _set_aside(ctx, {each.photo for each in lost if each.photo})
    if lines := _described(lost):
        heading = f"Files are missing from {ctx.media.locate(ctx.owner)}, so posts may fail."
        with ctx.db.transaction() as conn:
            causes.report(conn, ctx, Reason(Code.FILES_LOST, Note(*lines, sep="\n")), heading)
    waiting = runs.c.owner_id == ctx.owner, runs.c.status.in_(WAITING), runs.c.scheduled_for > clock.now()
    drawn = runs.c.automation_id.is_not(None), runs.c.media_at.is_not(None), runs.c.content.is_not(None)
    for row in ctx.db.rows(select(runs).where(*waiting, *drawn)):
        _draw_again_if_lost(ctx, records.Run(*row))


def _set_aside(ctx: Context, photos: set[str]) -> None:
    """New runs choose other photos until these are back."""
    marked = select(images.c.id).where(images.c.owner_id == ctx.owner, images.c.lost_at.is_not(None))
    with ctx.db.transaction() as conn:
        lock_subject(conn, "images", ctx.owner)
        before = set(conn.scalars(marked))
        for ids, lost_at in ((photos - before, clock.now()), (before - photos, None)):
            for batch in batches(sorted(ids)):
                conn.execute(update(images).where(images.c.id.in_(batch)).values(lost_at=lost_at))


def _draw_again_if_lost(ctx: Context, seen: records.Run) -> None:
    content = RunContent.model_validate(seen.content)
    if (left := without_lost(content, ctx.media.has)) == content:
        return
    with ctx.db.connect() as conn:
        named = assets.c.owner_id == ctx.owner, assets.c.name.in_(assets_named(settings_of(conn, seen)).values())
        needed = list(conn.scalars(select(assets.c.file).where(*named)))
    if all(map(ctx.media.has, [*needed, *(image_key(ctx.owner, image) for image in chain(*content.photos))])):
        with records.locked(ctx, seen.id) as (conn, run):
            if run == seen:
                work.start(
                    conn, ctx, run, "Drawing it again: its files are gone.", content=left.model_dump(mode="json")
                )
