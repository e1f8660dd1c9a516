"""One-off posts, and importing posts, scripts and hooks."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field, ValidationError

from slotcast.actions import script_sheets
from slotcast.actions.one_offs import post_export, post_imports, post_list, post_preview, post_sheets, posts
from slotcast.actions.one_offs.post_imports import PastImport
from slotcast.actions.one_offs.post_list import PostState, SavedPost, Which
from slotcast.actions.one_offs.post_media import Kept, Placed, thumbnail_of
from slotcast.actions.one_offs.post_preview import Kind, Length, Preview
from slotcast.actions.one_offs.post_rows import Reading
from slotcast.actions.one_offs.post_sheets import ImportedPosts, Mode
from slotcast.imports.sheet_files import among, unzipped
from slotcast.imports.spreadsheets_in import Imported
from slotcast.schemas.moments import DateOrder
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.parts import MOST_POSTS
from slotcast.schemas.problems import problems_of
from slotcast.schemas.views import Notes
from slotcast.support.errors import InputError, Problem
from slotcast.web.api.shapes import Given, Page, Paged, download, read_upload
from slotcast.web.deps import Keyed, Owner

router = APIRouter(tags=["posts"])


class Words(Given):
    text: str | None = None
    replies: list[str] | None = Field(None, description="The further posts of a thread")
    text_for: dict[str, str | list[str] | None] | None = Field(
        None, examples=[{"x": ["Shorter", "And the rest"]}], description="By platform. An empty one is taken back"
    )
    alts: list[str] | None = Field(None, description="What each file shows, in their order through the thread")
    first_comment: str | None = None


class NewPost(Words):
    """Give at most one of `at`, `next_slot` and `now`. With none, or with an idea, a new post is a draft."""

    idea: str | None = Field(None, description="For the model to draft, in place of `text`")
    accounts: list[str] | None = None
    options: PlatformOptions | list[str] | None = Field(None, description="Also as lines: `pinterest.board=ID`")
    at: str | None = Field(None, examples=["2027-03-14T09:00:00Z"], description="With no zone, it needs `timezone`")
    timezone: str | None = None
    date_order: DateOrder | None = None
    next_slot: str | None = Field(None, description="The automation whose next free slot it takes")
    top: bool = Field(False, description="Go before the other posts of the queue that `next_slot` names")
    evergreen_days: int | None = Field(None, description="Come back to that queue this long after going out")
    now: bool = False
    draft: bool | None = None

    def parts(self) -> tuple[dict[str, Any], posts.When]:
        return posts.split(self.model_dump(exclude={"version", "layout"}, exclude_none=True))


class PostChange(NewPost):
    """Whatever is left out stays as it is. `draft: false` schedules a draft."""

    version: str | None = Field(None, description="The version that you saw; a later one is refused")


class Spot(Given):
    post: int = Field(1, ge=1, le=MOST_POSTS, description="Which post of the thread shows the file")
    key: str | None = Field(None, description="A file that the post has. Left out, the next of those that are sent")


class PostWithMedia(PostChange):
    layout: list[Spot] | None = Field(None, description="Every file, in order. Left out, all are on the first post")

    def placed(self, media: list[UploadFile]) -> list[Placed]:
        layout = [Spot(post=1, key=None)] * len(media) if self.layout is None else self.layout
        if (wanted := sum(not spot.key for spot in layout)) != len(media):
            raise InputError([Problem("layout", f"places {wanted} new files, but {len(media)} were sent")])
        sent = map(read_upload, media)
        return [Placed(Kept(spot.key) if spot.key else next(sent), spot.post - 1) for spot in layout]


class Unsaved(Words):
    accounts: list[Annotated[str, Field(max_length=200)]] = Field(max_length=100)
    next_slot: str | None = Field(None, description="With no accounts, those of this automation")
    media: list[Annotated[list[Kind], Field(max_length=100)]] = Field(
        [], max_length=MOST_POSTS, description="For each post"
    )


class Wording(Given):
    text: str = Field(max_length=65_000)
    accounts: list[Annotated[str, Field(max_length=200)]] = Field(max_length=100)
    pictures: bool = False
    video: bool = False


class Chosen(Given):
    ids: list[str] = Field(min_length=1, max_length=1_000)


Files = Annotated[list[UploadFile], File(default_factory=list)]


def _in_form(post: Annotated[str, Form(description="The fields of the post, as JSON")] = "{}") -> PostWithMedia:
    try:
        return PostWithMedia.model_validate_json(post)
    except ValidationError as failure:
        raise InputError(problems_of(failure)) from None


InForm = Annotated[PostWithMedia, Depends(_in_form)]


@router.get("/posts")
def list_posts(ctx: Owner, paging: Paged, which: Which = "all") -> Page[PostState]:
    """List one-off posts by their time."""
    return paging.of(lambda limit, offset: post_list.list_posts(ctx, which, limit, offset))


@router.post("/posts", status_code=201)
def add_post(ctx: Keyed, given: NewPost) -> SavedPost:
    """Add a one-off post. With no time, it is a draft."""
    return post_list.show_saved(ctx, posts.add(ctx, *given.parts()))


@router.post("/posts/with-media", status_code=201)
def add_post_with_media(ctx: Keyed, given: InForm, media: Files) -> SavedPost:
    """Add a post with its files: up to ten pictures, or one video, for each post of a thread."""
    return post_list.show_saved(ctx, posts.add(ctx, *given.parts(), given.placed(media)))


@router.post("/posts/length")
def measure_text(ctx: Owner, given: Wording) -> list[Length]:
    """The length of a text as the platform of each account counts it."""
    return post_preview.lengths(ctx, given.text, given.accounts, given.pictures, given.video)


@router.post("/posts/preview")
def preview_post(ctx: Owner, given: Unsaved) -> list[Preview]:
    """A post that is not saved yet, as each platform of its accounts would get it."""
    words = given.model_dump(exclude={"accounts", "next_slot", "media"}, exclude_none=True)
    return post_preview.previews(ctx, words, given.accounts, given.media, given.next_slot)


@router.post("/posts/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def preview_picture(ctx: Owner, file: UploadFile) -> Response:
    """A small JPEG of a picture that a browser cannot show, such as HEIC. Nothing is stored."""
    return Response(thumbnail_of(*read_upload(file)), media_type="image/jpeg")


@router.post("/posts/import")
def import_posts(
    ctx: Owner,
    file: UploadFile,
    media: Files,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    column: Annotated[list[str] | None, Query(description="What a column holds, as `HEADING=NAME`")] = None,
    account: str | None = None,
    draft: bool = False,
    check: bool = False,
    preview: Annotated[bool, Query(description="Like `check`, but problems come beside their rows")] = False,
) -> ImportedPosts:
    """Import a CSV or xlsx file, or an exported zip. Media are web addresses or files sent along. One bad row refuses
    all. `preview=true` shows each row and saves nothing."""
    name, data = read_upload(file)
    zipped = name.lower().endswith(".zip")
    found = unzipped(name, data) if zipped else (name, data, among(dict(map(read_upload, media))))
    reading = Reading(timezone, date_order, sheet, account, draft, encoding, column or ())
    mode: Mode = "preview" if preview else "check" if check else "save"
    return post_sheets.import_posts(ctx, *found, reading, mode, thumbnails=preview)


@router.get("/posts/export.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_posts(ctx: Owner) -> Response:
    """The drafts and the posts still to come, in the form that the import reads."""
    return download(post_export.export_posts(ctx)[0], "posts.csv", "text/csv")


@router.get("/posts/export.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_posts_with_media(ctx: Owner) -> Response:
    """The drafts and the posts still to come, with their pictures and videos. The import reads it as it is."""
    archive = TemporaryFile()  # noqa: SIM115  (closed once it is sent)
    post_export.write_archive(ctx, archive)

    def chunks() -> Iterator[bytes]:
        with archive:
            archive.seek(0)
            yield from iter(lambda: archive.read(1 << 20), b"")

    headers = {"Content-Disposition": 'attachment; filename="posts.zip"'}
    return StreamingResponse(chunks(), headers=headers, media_type="application/zip")


@router.get("/posts/imports")
def list_imports(ctx: Owner, paging: Paged) -> Page[PastImport]:
    """List the latest imports."""
    return paging.cut(post_imports.list_imports(ctx))


@router.post("/posts/imports/{import_id}/undo")
def undo_import(ctx: Owner, import_id: str) -> Notes:
    """Cancel the posts that it added, and put back those that it updated."""
    return post_imports.undo(ctx, import_id)


@router.get("/posts/{post_id}")
def read_post(ctx: Owner, post_id: str) -> PostState:
    """Read a post. Its `version` covers the words, accounts, options, media and time, and whether it is a draft or
    cancelled. It is not the same as its run's version."""
    return post_list.show(ctx, post_id)


@router.patch("/posts/{post_id}")
def change_post(ctx: Keyed, post_id: str, given: PostChange) -> SavedPost:
    """Edit it, move it with `at` or `next_slot`, or publish it with `now`."""
    return post_list.show_saved(ctx, posts.edit(ctx, post_id, *given.parts(), version=given.version))


@router.put("/posts/{post_id}/media")
def replace_post_media(ctx: Keyed, post_id: str, given: InForm, media: Files) -> SavedPost:
    """Give a post other files, or none, along with any other change."""
    return post_list.show_saved(ctx, posts.edit(ctx, post_id, *given.parts(), given.placed(media), given.version))


@router.post("/posts/cancel")
def cancel_posts(ctx: Owner, given: Chosen) -> Notes:
    """Cancel several posts: all of them, or none."""
    return posts.cancel(ctx, given.ids)


@router.post("/posts/{post_id}/cancel")
def cancel_post(ctx: Owner, post_id: str) -> Notes:
    """Stop a post from going out, also if PostFast has it already."""
    return posts.cancel(ctx, [post_id])


@router.post("/automations/{automation_id}/import")
def import_scripts(
    ctx: Owner, automation_id: str, file: UploadFile, sheet: str | None = None, encoding: str | None = None
) -> Imported:
    """Add scripts or hooks from a CSV or xlsx file."""
    return script_sheets.import_scripts(ctx, automation_id, *read_upload(file), sheet, encoding)
