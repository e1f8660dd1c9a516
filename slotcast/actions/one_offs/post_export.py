"""One-off posts as a CSV file that the import reads."""

from slotcast.actions.one_offs import post_list
from slotcast.context import Context
from slotcast.imports.spreadsheets_out import csv_bytes
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.post import written_options
from slotcast.support import clock

COLUMNS = ("text", "at", "account", "media", "first_comment", "idea", "draft", "options")


def export_posts(ctx: Context, folder: str = "media") -> tuple[bytes, dict[str, str]]:
    """The drafts and the posts still to come, and the media key of each file that the table names."""
    rows, files, now = [], dict[str, str](), clock.now()
    for post in post_list.list_posts(ctx, "coming"):
        at = clock.iso(post.scheduled_for) if post.scheduled_for and post.scheduled_for > now else ""
        if at or post.draft:
            own = {f"{folder}/{key.rpartition('/')[2]}": key for key in post.media}
            rows.append(_row(post, at, list(own)))
            files |= own
    return csv_bytes(COLUMNS, rows), files


def _row(post: post_list.PostState, at: str, media: list[str]) -> list[str]:
    """In the order of COLUMNS."""
    idea, draft = "" if post.text else post.idea, "yes" if post.draft else "no"
    options = "\n".join(written_options(PlatformOptions(**post.options))) if post.options else ""
    return [post.text, at, ", ".join(post.accounts), "\n".join(media), post.first_comment, idea, draft, options]
