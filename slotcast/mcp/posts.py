"""Tools for single posts and threads: write, read, change and approve them."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from slotcast.actions import decisions, outputs, review
from slotcast.actions.idempotency import keyed
from slotcast.actions.one_offs import post_list, posts
from slotcast.actions.one_offs.post_media import MOST_FILES, File
from slotcast.actions.outputs import RunWithContent
from slotcast.choices import Action
from slotcast.context import Context, Role
from slotcast.imports.sheet_files import SheetFiles
from slotcast.mcp.answers import PAGE, Page
from slotcast.mcp.tool import Keyed, Name, Paged, tool
from slotcast.schemas.base import Model
from slotcast.schemas.fields import listed
from slotcast.support.errors import InputError, Problem

FOR_PAGES = {"slide_files", "video_files", "post_files", "photos", "looks", "earlier"}
GENERATED = {"text", "replies", "caption", "title", "slides"}  # what can be changed in an automation's post
SLIDESHOW = {"caption", "title", "slides"}


def _readable(written: str, info: ValidationInfo) -> str:
    if written.lower().startswith(("https://", "http://")):
        return written
    if not (info.context and info.context["local"]):
        raise ValueError("must be a web address that starts with https://, since this server cannot read your files")
    if not Path(written).is_absolute():
        raise ValueError("must be a web address or a file's full path")
    return written


Accounts = Annotated[list[str], BeforeValidator(listed)]


class Fields(Keyed):
    key_advice: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("time", "date", "when", "scheduled_for", "scheduled_at"), "give the time as `at`"),
        **dict.fromkeys(("thread", "posts"), "give the first post as `text`, and the rest as `replies`"),
    }

    text: str | None = None
    """The words, or the first post of a thread."""
    accounts: Accounts | None = None
    """Names from list_accounts, such as bluesky:@acme.com. They can be left out with `next_slot`."""
    at: Name | None = None
    """When it goes out, such as 2027-03-14T09:00:00Z. A time with no zone or offset needs `timezone`."""
    timezone: Name | None = None
    """The zone of `at`, such as Europe/Rome."""
    next_slot: Name | None = None
    """In place of `at`: the id of a queue or automation whose next free slot it takes."""
    replies: list[str] | None = None
    """The further posts of a thread, in order."""
    text_for: dict[str, str | list[str]] | None = None
    """One platform's own post or thread, such as {"x": ["Shorter", "And the rest"]}."""
    first_comment: str | None = None
    """Posted under it, wherever there can be one."""
    media: Annotated[list[Annotated[str, AfterValidator(_readable)]], Field(max_length=MOST_FILES)] | None = None
    """Pictures or one video, as web addresses. A server on the user's own machine also takes files' full paths."""
    alts: list[str] | None = None
    """What each picture shows, for people who cannot see it."""
    options: list[str] | None = None
    """Settings for single platforms, such as pinterest.board=ID."""
    draft: bool | None = None
    """True keeps it from going out until it is approved."""

    def parts(self) -> tuple[dict[str, Any], posts.When]:
        return posts.split(self.model_dump(include=Fields.model_fields.keys() - {"idempotency_key", "media"}))


def _files(ctx: Context, names: Sequence[str]) -> list[File]:
    """As bytes, so that a repeated call is known by the files' content."""
    with TemporaryDirectory() as scratch:
        sources = SheetFiles(Path, Path(scratch), ctx.settings.slotcast_allow_private_urls)
        sources.fetch_ahead(names)
        return [(path.name, path.read_bytes()) for path, _ in map(sources.find, names)]


@tool(Role.WRITER, "adds")
def create_post(ctx: Context, given: Fields) -> object:
    """Write a post or a thread for some accounts, checked against each one's limits.

    In the writer role it is always a draft, which keeps its time and waits for a person to approve it. In a higher
    role, a post with a time is scheduled at once, unless `draft` is true. The answer's `notes` say which happened.
    """
    saved = posts.add(keyed(ctx, given.idempotency_key), *given.parts(), _files(ctx, given.media or ()))
    return post_list.show_saved(ctx, saved)


class Which(Model):
    id: Name
    """The post's id, which the calendar calls `run_id`."""


class Seen(Which):
    version: Name
    """The post's `version` as you last read it. If it has changed since, nothing is done."""


class Change(Fields, Seen):
    caption: str | None = None
    """A slideshow's caption."""
    title: str | None = None
    """A slideshow's title."""
    slides: Annotated[list[str], Field(max_length=100)] | None = None
    """A slideshow's words, one text for each slide from the first."""


@tool(Role.WRITER, "changes")
def edit_post(ctx: Context, given: Change) -> object:
    """Change a post or thread. Whatever is left out stays as it is, and a list replaces the whole list.

    A post that an automation made takes only `text` and `replies`, or `slides`, `caption` and `title`. A writer can
    change only what still waits for approval.
    """
    run = outputs.show(ctx, given.id)
    named = {name for name, value in given if value is not None} - {"id", "version", "idempotency_key"}
    if wrong := named - GENERATED if run.automation_id else named & SLIDESHOW:
        fix = "cannot be changed in an automation's post; ask a person" if run.automation_id else "is for slideshows"
        raise InputError(Problem(name, f"{fix}, or leave it out") for name in sorted(wrong))
    if not run.automation_id:
        files = None if given.media is None else _files(ctx, given.media)
        saved = posts.edit(keyed(ctx, given.idempotency_key), run.id, *given.parts(), files, given.version)
        return post_list.show_saved(ctx, saved)
    first = run.posts[:1] if given.text is None else [given.text]
    thread = [*first, *(run.posts[1:] if given.replies is None else given.replies)] if named - SLIDESHOW else None
    wanted = review.RunEdit(given.caption, given.title, thread, dict(enumerate(given.slides or ())))
    return _with_notes(ctx, run.id, review.edit(ctx, run.id, wanted, given.version).notes)


@tool(Role.VIEWER, "reads")
def get_post(ctx: Context, given: Which) -> object:
    """Read one post in full: its words, time, state and `version`, what came of it on each account, and its history."""
    run = outputs.show(ctx, given.id)
    return _shown(ctx, [run])[0] | run.model_dump(mode="json", include={"events"})


@tool(Role.VIEWER, "reads")
def list_waiting(ctx: Context, given: Paged) -> Page:
    """List the drafts and the generated posts that wait for a person, with their words, the earliest first."""
    return Page(_shown(ctx, outputs.review_queue(ctx, PAGE + 1, given.offset)), given.offset)


@tool(Role.REVIEWER, "changes")
def approve_post(ctx: Context, given: Seen) -> object:
    """Approve a post that waits, so that it is published on real accounts. Do so only when the user has agreed to it.

    It goes out at its time. An automation's post that has no time, or whose time has passed, goes out at once. Any
    other post first needs a time that is still ahead, which edit_post gives it.
    """
    run = outputs.show(ctx, given.id)
    if run.automation_id or Action.APPROVE not in run.actions:  # if it is not offered, this says why
        return _with_notes(ctx, run.id, decisions.approve(ctx, run.id, given.version).notes)
    # A one-off post's version also covers its accounts and time.
    return post_list.show_saved(ctx, posts.edit(ctx, run.id, {}, posts.When(draft=False), version=given.version))


def _shown(ctx: Context, found: Sequence[RunWithContent]) -> list[dict[str, Any]]:
    """A one-off post is always shown as one, so that an assistant meets only one `version` of it."""
    own = ctx.db.call(post_list.by_id, ctx, [run.id for run in found if not run.automation_id])
    return [own.get(run.id, run).model_dump(mode="json", exclude=FOR_PAGES) for run in found]


def _with_notes(ctx: Context, run_id: str, notes: Sequence[str]) -> dict[str, Any]:
    return _shown(ctx, [outputs.show(ctx, run_id)])[0] | {"notes": notes}
