"""Stock photos for a collection, and the point of a photo that crops keep."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from sqlalchemy import select, update

from slotcast.actions.collections import Added, add_found, find_image, list_images, require_may_add
from slotcast.content import library
from slotcast.content.model import content_of
from slotcast.content.revise import without_slides
from slotcast.context import Context, Role, needs
from slotcast.runs import records, work
from slotcast.schemas.views import Notes
from slotcast.store.states import RunStatus
from slotcast.store.tables import images, runs
from slotcast.support import clock
from slotcast.support.counting import counted
from slotcast.support.errors import InputError, Problem
from slotcast.support.settings import PEXELS_KEY

USUAL_COUNT, MOST_COUNT = 20, 80
LONGEST_SEARCH = 200


@needs(Role.WRITER)
def add_from_search(
    ctx: Context,
    collection: str,
    words: str,
    count: int = USUAL_COUNT,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Added:
    """Add Pexels's best upright photos for these words, passing over those that the collection has."""
    from slotcast.imports.image_files import Found
    from slotcast.providers.pexels import Pexels

    result, words = Added(collection=library.checked_name(collection)), " ".join(words.split())
    if not (0 < len(words) <= LONGEST_SEARCH and words.isprintable()):
        raise InputError([Problem("search", f"give a few words, such as cozy bedroom, in {LONGEST_SEARCH} characters")])
    if not 1 <= count <= MOST_COUNT:
        raise InputError([Problem("count", f"must be from 1 to {MOST_COUNT}")])
    require_may_add(ctx, result.collection)
    pexels = Pexels(ctx.require_key(PEXELS_KEY), ctx.settings.pexels_api_url)
    here = library.in_collection(ctx.owner, result.collection)
    held = {row.credit_url for row in ctx.db.rows(select(images.c.credit_url).where(here, images.c.lost_at.is_(None)))}
    photos = pexels.search(words, count, held)
    if not photos:
        raise InputError(
            [Problem("search", "Pexels has no photos for that which the collection lacks; try other words")]
        )
    found = [Found(photo.name, partial(pexels.download, photo)) for photo in photos]
    details = {
        photo.name: {"description": photo.description or None, "credit": photo.credit, "credit_url": photo.page}
        for photo in photos
    }
    return add_found(ctx, result, found, details, True, progress)


@needs(Role.REVIEWER, everywhere=True)
def set_focus(ctx: Context, collection: str, name: str, point: tuple[float, float] | None) -> Notes:
    """`point` is across and down, from 0 to 1. None leaves it to the subject that was found."""
    from slotcast.render.photos import find_subject
    from slotcast.render.subject import Subject

    if point and not all(0 <= share <= 1 for share in point):
        raise InputError([Problem("focus", "must lie inside the photo")])
    image = find_image(list_images(ctx, collection), collection, name)
    if image.focus == point:
        return Notes.of("Nothing changed.")
    stored = ctx.db.rows(select(images.c.subject).where(images.c.id == image.id))[0].subject
    subject = Subject.model_validate(stored) if stored else find_subject(ctx.media.get(image.key))
    focused = subject.focused_on(point).model_dump(mode="json")
    ctx.db.write(update(images).where(images.c.id == image.id).values(subject=focused))
    library.forget_crops(ctx, image.id)
    notes = [f"Crops of {image.name} now keep {'that point' if point else 'the subject that was found'}."]
    if redrawn := _draw_again(ctx, image.id):
        notes.append(f"Drawing {counted(redrawn, 'post')} in Review again.")
    return Notes(notes=notes)


def _draw_again(ctx: Context, image_id: str) -> int:
    """Posts that are approved or handed over stay as they were seen."""
    waiting = runs.c.status == RunStatus.READY_FOR_REVIEW, runs.c.scheduled_for > clock.now()
    count = 0
    for seen in (records.Run(*row) for row in ctx.db.rows(select(runs).where(runs.c.owner_id == ctx.owner, *waiting))):
        if image_id in chain(*content_of(seen).photos):
            with records.locked(ctx, seen.id) as (conn, run):
                if run == seen:
                    content = without_slides(content_of(run)).model_dump(mode="json")
                    work.start(conn, ctx, run, "Drawing it again: a photo's focus has moved.", content=content)
                    count += 1
    return count
