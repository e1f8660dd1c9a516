"""The drafts and coming posts as a sheet that the import reads."""

from typing import IO
from zipfile import ZipFile

from slotcast.actions.one_offs.post_list import PostState, list_posts
from slotcast.context import Context
from slotcast.imports.spreadsheets_out import csv_bytes
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.post import written_options
from slotcast.support import clock

COLUMNS = ("text", "at", "account", "media", "first_comment", "idea", "draft", "options", "timezone")


def export_posts(ctx: Context, folder: str = "media") -> tuple[bytes, dict[str, str]]:
    """The table, and the media key of each file that it names."""
    rows, files, now = [], dict[str, str](), clock.now()
    for post in list_posts(ctx, "coming"):
        if post.state != "withdrawing" and (post.draft or post.scheduled_for is None or post.scheduled_for > now):
            own = [(f"{folder}/{key.rpartition('/')[2]}", key) for key in post.media]
            rows.append(_row(post, [name for name, _ in own]))
            files.update(own)
    return csv_bytes(COLUMNS, ([row[column] for column in COLUMNS] for row in rows)), files


def write_archive(ctx: Context, out: IO[bytes]) -> None:
    """The table and its media as a zip file."""
    table, files = export_posts(ctx)
    with ZipFile(out, "w") as archive:
        archive.writestr("posts.csv", table)
        for name, key in files.items():
            archive.writestr(name, ctx.media.get(key))


def _row(post: PostState, media: list[str]) -> dict[str, str]:
    return {
        "text": post.text,
        "at": clock.iso(post.scheduled_for) if post.scheduled_for else "",
        "account": ", ".join(post.accounts),
        "media": "\n".join(media),
        "first_comment": post.first_comment,
        "idea": "" if post.text else post.idea,
        "draft": "yes" if post.draft or post.scheduled_for is None else "no",
        "options": "\n".join(written_options(PlatformOptions(**post.options))) if post.options else "",
        "timezone": post.timezone,
    }
