"""The drafts and coming posts as a sheet that the import reads."""

from datetime import datetime
from itertools import chain
from typing import IO
from zipfile import ZipFile

from slotcast.actions.one_offs.post_list import PostState, list_posts
from slotcast.context import Context
from slotcast.imports.post_columns import text_column
from slotcast.imports.spreadsheets_out import csv_bytes
from slotcast.lifecycle import queue_line, queues
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.post import written_options
from slotcast.support import clock

COLUMNS = ("text", "at", "account", "media", "first_comment", "idea", "draft", "options", "timezone")


def export_posts(ctx: Context, folder: str = "media") -> tuple[bytes, dict[str, str]]:
    """The table, and the media key of each file that it names."""
    now = clock.now()
    coming = [
        post
        for post in list_posts(ctx, "coming")
        if post.state != "withdrawing" and (post.draft or post.scheduled_for is None or post.scheduled_for > now)
    ]
    with ctx.db.connect() as conn:
        lines = [queue_line.read(conn, ctx.owner, id_) for id_ in queues.ids(conn, ctx.owner)]
    rests = {each.id: each.rests_until for line in lines for each in (*line.leaving, *line.waiting)}
    places = {id_: place for place, id_ in enumerate(rests, 1)}
    coming.sort(key=lambda post: places.get(post.id, 0))
    names = {
        key: f"{folder}/{key.rpartition('/')[2]}" for post in coming for key in chain(post.media, *post.reply_media)
    }
    rows, files = [_row(post, names) for post in coming], {name: key for key, name in names.items()}
    for post, row in zip(coming, rows, strict=True):
        row |= _in_queue(post, rests[post.id]) if post.id in rests else {}
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
    # Unquoted, `Tip 1` beside `2 more` could be one text that was cut at its comma.
    return csv_bytes(columns, (list(map(row.get, columns)) for row in rows), quote_all=True), files


def write_archive(ctx: Context, out: IO[bytes]) -> None:
    """The table and its media as a zip file."""
    table, files = export_posts(ctx)
    with ZipFile(out, "w") as archive:
        archive.writestr("posts.csv", table)
        for name, key in files.items():
            archive.writestr(name, ctx.media.get(key))


def _row(post: PostState, names: dict[str, str]) -> dict[str, str]:
    """A thread, a platform's wording and alt text add columns."""
    media, *later = ("\n".join(names[key] for key in keys) for keys in (post.media, *post.reply_media))
    extra = {text_column(number): text for number, text in enumerate(post.replies, 2)}
    extra |= {f"media_for_post_{number}": cell for number, cell in enumerate(later, 2)}
    for platform, texts in post.text_for.items():
        extra |= {text_column(number, platform): text for number, text in enumerate(texts, 1)}
    return (
        extra
        | ({"alt": " || ".join(post.alts)} if post.alts else {})
        | {
            "text": post.text,
            "at": clock.iso(post.scheduled_for) if post.scheduled_for else "",
            "account": ", ".join(post.accounts),
            "media": media,
            "first_comment": post.first_comment,
            "idea": "" if post.text else post.idea,
            "draft": "yes" if post.draft or post.scheduled_for is None else "no",
            "options": "\n".join(written_options(PlatformOptions(**post.options))) if post.options else "",
            "timezone": post.timezone,
        }
    )


def _in_queue(post: PostState, rests_until: datetime | None) -> dict[str, str]:
    """The order of the rows stands for its time."""
    cells = {"at": "", "draft": "yes" if post.draft else "no", "queue": post.slot_of or ""}
    cells["evergreen"] = str(post.evergreen_days or "")
    return cells | ({"rests_until": clock.iso(rests_until)} if rests_until else {})
