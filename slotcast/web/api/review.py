"""Deciding on runs, and changing them."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from slotcast.actions import decisions, links, outputs, review
from slotcast.actions.outputs import RunDetail
from slotcast.web.api.shapes import Given, Notes
from slotcast.web.deps import Owner

router = APIRouter(prefix="/runs", tags=["review"])


class Seen(Given):
    version: str | None = Field(default=None, description="The version that you saw. If it is stale, the answer is 409")


class SeenRun(Seen):
    id: str


class Approvals(Given):
    runs: list[SeenRun] = Field(min_length=1, max_length=200)


class Outcome(BaseModel):
    id: str
    ok: bool
    message: str


class SlideText(Given):
    index: int = Field(ge=0)
    text: str


class SlidePhoto(Given):
    index: int = Field(ge=0)
    cell: int = Field(default=0, ge=0)
    image: str = Field(description="An image's id, from any collection")


class Changes(Seen):
    """Whatever is left out stays as it is. Slides and cells count from 0."""

    caption: str | None = None
    title: str | None = None
    posts: list[str] | None = None
    slides: list[SlideText] = Field(default=[], max_length=100)
    photos: list[SlidePhoto] = Field(default=[], max_length=400)


class Published(Given):
    url: str | None = Field(default=None, description="The address of the real post")


@router.post("/approve")
def approve_runs(ctx: Owner, given: Approvals) -> list[Outcome]:
    """Each run is approved or refused by itself."""
    outcomes = review.approve_many(ctx, {run.id: run.version for run in given.runs})
    return [Outcome(id=id_, ok=ok, message=message) for id_, (ok, message) in outcomes.items()]


@router.patch("/{run_id}")
def edit_run(ctx: Owner, run_id: str, given: Changes) -> RunDetail:
    """The answer holds the new version and its slides, already drawn."""
    slides = {slide.index: slide.text for slide in given.slides}
    photos = {(photo.index, photo.cell): photo.image for photo in given.photos}
    review.edit(ctx, run_id, review.RunEdit(given.caption, given.title, given.posts, slides, photos), given.version)
    return outputs.show(ctx, run_id)


@router.post("/{run_id}/approve")
def approve_run(ctx: Owner, run_id: str, given: Seen | None = None) -> Notes:
    return Notes(notes=decisions.approve(ctx, run_id, given.version if given else None))


@router.post("/{run_id}/regenerate")
def regenerate_run(ctx: Owner, run_id: str, given: Seen | None = None) -> Notes:
    """A worker makes it afresh; read the run until its state is no longer `generating`."""
    return Notes(notes=review.regenerate(ctx, run_id, given.version if given else None))


@router.post("/{run_id}/redraw")
def redraw_run(ctx: Owner, run_id: str) -> Notes:
    """Draws the same words and photos again for a run with `files_cleared`."""
    return Notes(notes=review.redraw(ctx, run_id))


@router.post("/{run_id}/reject")
def reject_run(ctx: Owner, run_id: str) -> Notes:
    """Its script or hook is not offered again."""
    return Notes(notes=decisions.reject(ctx, run_id))


@router.post("/{run_id}/retry")
def retry_run(ctx: Owner, run_id: str) -> Notes:
    """Try a failed run again."""
    return Notes(notes=decisions.retry_run(ctx, run_id))


@router.post("/{run_id}/skip")
def skip_run(ctx: Owner, run_id: str) -> Notes:
    """Its script or hook goes to a later slot."""
    return Notes(notes=decisions.skip(ctx, outputs.show(ctx, run_id).id))


@router.post("/{run_id}/mark-published")
def mark_published(ctx: Owner, run_id: str, given: Published | None = None) -> Notes:
    """Record that you posted it yourself, or link a real post to a run that is already posted."""
    return Notes(notes=links.mark_published(ctx, run_id, given.url if given else None))


@router.delete("/{run_id}/links")
def unlink_run(ctx: Owner, run_id: str) -> Notes:
    return Notes(notes=links.unlink(ctx, run_id))
