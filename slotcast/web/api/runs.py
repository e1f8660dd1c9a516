"""Reading runs, deciding on them and changing them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from slotcast.actions import decisions, links, moving, outputs, reopening, review
from slotcast.actions.outputs import RunDetail, RunWithContent
from slotcast.schemas.look import SlideLook
from slotcast.schemas.views import Notes
from slotcast.store.states import RunStatus
from slotcast.views import listings
from slotcast.views.listings import RunSummary
from slotcast.web.api.shapes import Given, Moment, Page, Paged, download
from slotcast.web.deps import Owner

router = APIRouter(tags=["runs"])


@router.get("/runs")
def list_runs(
    ctx: Owner,
    paging: Paged,
    automation: str | None = None,
    status: Annotated[str | None, Query(pattern=f"^({'|'.join([status.value for status in RunStatus])})$")] = None,
) -> Page[RunSummary]:
    """List runs: those without a date first, then the latest first."""
    return paging.of(partial(listings.list_runs, ctx, automation, status))


@router.get("/review")
def review_queue(ctx: Owner, paging: Paged) -> Page[RunWithContent]:
    """The runs that wait for a person, the earliest slot first."""
    return paging.of(partial(outputs.review_queue, ctx))


@router.get("/runs/{run_id}")
def get_run(ctx: Owner, run_id: str) -> RunDetail:
    """Read a run, with its `version`, its `actions` and its `events`.

    Each event names its `actor`: a person, `token NAME`, `the dashboard` for a browser that signed in with a link, a
    Telegram user, `the command line` or `Slotcast`. It is null on the opening event, and on those stored by 0.1.0.
    """
    return outputs.show(ctx, run_id)


@router.get("/runs/{run_id}/download", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_run(ctx: Owner, run_id: str, png: bool = False) -> Response:
    """Download a run's slides, video and text as a zip file."""
    from slotcast.render.export import zip_files

    run = outputs.show(ctx, run_id)
    name = f"{run.automation_id or 'post'}-{run.id[:8]}.zip"
    return download(zip_files(outputs.export(ctx, run.id, png)), name, "application/zip")


class Seen(Given):
    version: str | None = Field(default=None, description="The version that you saw. If it is stale, the answer is 409")


class SeenRun(Seen):
    id: str


class Approvals(Given):
    runs: list[SeenRun] = Field(min_length=1, max_length=200)


class Comment(Seen):
    comment: str = Field(description="What the writer should change")


class SlideText(Given):
    index: int = Field(ge=0)
    text: str


class SlidePhoto(Given):
    index: int = Field(ge=0)
    cell: int = Field(default=0, ge=0)
    image: str = Field(description="An image's id, from any collection")


class LookChange(SlideLook):
    """A key that is left out stays as it is, and null takes a setting back."""

    index: int = Field(ge=0)


class Changes(Seen):
    """Whatever is left out stays as it is. Slides and cells count from 0."""

    caption: str | None = None
    title: str | None = None
    posts: list[str] | None = None
    posts_for: dict[str, list[str]] = Field(
        default={}, max_length=20, description="By platform, its own post or thread. An empty list takes that back"
    )
    slides: list[SlideText] = Field(default=[], max_length=100)
    photos: list[SlidePhoto] = Field(default=[], max_length=400)
    looks: list[LookChange] = Field(default=[], max_length=100)
    base: str | None = Field(default=None, description="One of the run's `earlier` versions, to make the changes to")


class Earlier(Seen):
    to: str | None = Field(default=None, description="One of the run's `earlier` versions. Left out: the last")


class NewTime(Given):
    to: Moment


class Published(Given):
    url: str | None = Field(default=None, description="The real post. Only the accounts on its platform are marked")


@router.post("/runs/approve")
def approve_runs(ctx: Owner, given: Approvals) -> list[review.Outcome]:
    """Approve up to 200 runs. Each is approved or refused by itself."""
    return review.approve_many(ctx, {run.id: run.version for run in given.runs})


@router.patch("/runs/{run_id}")
def edit_run(ctx: Owner, run_id: str, given: Changes) -> RunDetail:
    """Change a run's words, photos or slide settings. The answer holds the new version, already drawn.

    The edit is checked against each platform's limits, and if any part fails, nothing changes. Slides count from 0, as
    in `{"slides": [{"index": 1, "text": "No screens after ten"}], "looks": [{"index": 2, "layout": "fit"}]}`, and null
    takes a setting back. `base` starts from one of the run's `earlier` versions.
    """
    slides = {slide.index: slide.text for slide in given.slides}
    photos = {(photo.index, photo.cell): photo.image for photo in given.photos}
    looks = {look.index: look.model_dump(exclude={"index"}, exclude_unset=True) for look in given.looks}
    wanted = review.RunEdit(given.caption, given.title, given.posts, slides, photos, looks, given.base, given.posts_for)
    review.edit(ctx, run_id, wanted, given.version)
    return outputs.show(ctx, run_id)


@router.post("/runs/{run_id}/approve")
def approve_run(ctx: Owner, run_id: str, given: Seen | None = None) -> Notes:
    """Post a run at its slot or, if that has passed, as soon as it can go."""
    return decisions.approve(ctx, run_id, given.version if given else None)


@router.post("/runs/{run_id}/regenerate")
def regenerate_run(ctx: Owner, run_id: str, given: Seen | None = None) -> Notes:
    """A worker makes it afresh; read the run until its state is no longer `generating`."""
    return review.regenerate(ctx, run_id, given.version if given else None)


@router.post("/runs/{run_id}/revert")
def revert_run(ctx: Owner, run_id: str, given: Earlier | None = None) -> Notes:
    """Go back to the last of the run's `earlier` versions, or the one in `to`. The present one is kept in its turn."""
    given = given or Earlier()
    return review.revert(ctx, run_id, given.to, given.version)


@router.post("/runs/{run_id}/redraw")
def redraw_run(ctx: Owner, run_id: str) -> Notes:
    """Draw the pictures again for a run with `files_cleared`, which has waited past `keep_media_days`."""
    return review.redraw(ctx, run_id)


@router.post("/runs/{run_id}/unapprove")
def unapprove_run(ctx: Owner, run_id: str) -> Notes:
    """Withdraw a run that is approved or scheduled, and send it back to review."""
    return decisions.unapprove(ctx, run_id)


@router.post("/runs/{run_id}/send-back")
def send_run_back(ctx: Owner, run_id: str, given: Comment) -> Notes:
    """Ask for changes. The run is withdrawn if it was scheduled, and its next edit returns it to review."""
    return decisions.send_back(ctx, run_id, given.comment, given.version)


@router.post("/runs/{run_id}/reject")
def reject_run(ctx: Owner, run_id: str) -> Notes:
    """Turn a run down. Its script or hook is not offered again."""
    return decisions.reject(ctx, run_id)


@router.post("/runs/{run_id}/retry")
def retry_run(ctx: Owner, run_id: str) -> Notes:
    """Try a failed run again, or send again the posts that failed.

    `may_be_out` means that a post failed but may be public, so look at the account before you retry or move it.
    """
    return decisions.retry_run(ctx, run_id)


@router.post("/runs/{run_id}/skip")
def skip_run(ctx: Owner, run_id: str) -> Notes:
    """Skip a run. Its script or hook goes to a later slot."""
    return decisions.skip(ctx, outputs.show(ctx, run_id).id)


@router.post("/runs/{run_id}/move")
def move_run(ctx: Owner, run_id: str, given: NewTime) -> Notes:
    """Give a one-off post, or one slot's post, another time. The slot gives no other post."""
    return moving.move(ctx, run_id, given.to)


@router.post("/runs/{run_id}/reopen")
def reopen_run(ctx: Owner, run_id: str) -> Notes:
    """Take back a skip, a rejection, a cancellation or "mark as published"."""
    return reopening.reopen(ctx, outputs.show(ctx, run_id).id)


@router.post("/runs/{run_id}/mark-published")
def mark_published(ctx: Owner, run_id: str, given: Published | None = None) -> Notes:
    """Record that you posted it yourself, or link a real post to a run that is already posted.

    It counts as posted to all its accounts, or with a `url` to those on that platform, and its script stays used. The
    `url` must be an https link to a post on one of the run's platforms, and one post links to one run. A short share
    link is kept as it is, since Slotcast never opens it to see which post it means.
    """
    return links.mark_published(ctx, run_id, given.url if given else None)


@router.delete("/runs/{run_id}/links")
def unlink_run(ctx: Owner, run_id: str) -> Notes:
    """Remove a run's links to real posts, as after a wrong one was given."""
    return links.unlink(ctx, run_id)
