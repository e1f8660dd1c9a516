"""`slotcast post`"""

import io
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from slotcast.actions.one_offs import post_export, post_imports, post_list, post_sheets, posts
from slotcast.actions.one_offs.post_media import Placed
from slotcast.actions.one_offs.post_rows import Reading
from slotcast.cli.common import (
    brief,
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_list,
    print_outcome,
    when,
)
from slotcast.cli.files import FILE, encoding_option, read_start, sheet_option, write_files
from slotcast.diagnosis import why
from slotcast.imports.sheet_files import beside, unzipped
from slotcast.imports.spreadsheets_in import MAX_MB
from slotcast.schemas.parts import MOST_POSTS
from slotcast.schemas.platforms import platform_named
from slotcast.support.advice import Note
from slotcast.support.counting import counted
from slotcast.support.errors import PermanentError, Problem

Command = Callable[..., None]
BETWEEN_POSTS = "\n---\n"


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


post_id = click.argument("ref", metavar="ID")
seen = click.option("--version", help="The version that you saw; a later one is refused.")
reading = _options(
    click.option("--timezone", metavar="ZONE", help="For times that name no zone, such as Europe/Rome."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"], False), help="For dates such as 03/04/2027."),
)
timing = _options(
    click.option("--at", metavar="TIME", help="When to post, such as 2027-03-14T09:00:00Z."),
    click.option("--next-slot", metavar="AUTOMATION", help="Take this automation's next free slot."),
    click.option("--top", is_flag=True, help="With a queue's --next-slot, go before its other posts."),
    click.option("--evergreen", "evergreen_days", type=int, metavar="DAYS", help="Come back to the queue after this."),
    reading,
)
wording = _options(
    click.option("--text", "texts", multiple=True, help="The post, in your own words. Repeat it for a thread."),
    click.option(
        "--text-for", multiple=True, metavar="PLATFORM=TEXT", help="One platform's wording. Repeat it for a thread."
    ),
    click.option("--idea", help="Have the model draft it from this. It stays a draft until you schedule it."),
    click.option("--account", "accounts", multiple=True, help="As platform:@name. Repeat it for several."),
    click.option("--first-comment", help="Posted under it as its first reply."),
    click.option("--media", multiple=True, type=FILE, help="A picture or a video. Repeat it for several pictures."),
    click.option("--media-for", multiple=True, metavar="N=FILE", help="A picture or a video for post N of a thread."),
    click.option("--alt", "alts", multiple=True, help="What a picture shows. Repeat it for each, in their order."),
    click.option("--option", "options", multiple=True, help="A platform's setting, such as pinterest.board=ID."),
    click.option("--draft", is_flag=True, default=None, help="Keep it as a draft."),
)


def _paired(option: str, written: str, form: str) -> tuple[str, str]:
    name, equals, value = written.partition("=")
    if not equals:
        raise click.BadParameter(f"write it as {form}.", param_hint=option)
    return name.strip(), value


def _files(given: dict[str, Any]) -> list[Placed]:
    """Takes the media options out of `given`."""
    placed = [Placed(file, 0) for file in given.pop("media")]
    for written in given.pop("media_for"):
        number, file = _paired("--media-for", written, "2=chart.png")
        placed.append(Placed(FILE(Path(file).expanduser()), click.IntRange(1, MOST_POSTS)(number) - 1))
    return placed


def _worded(given: dict[str, Any]) -> dict[str, Any]:
    """The options as a post's fields."""
    texts, own = given.pop("texts"), dict[str, list[str]]()
    for written in given.pop("text_for"):
        platform, text = _paired("--text-for", written, "x=A shorter text")
        own.setdefault(platform_named(platform) or platform, []).append(text)
    thread = {"text": texts[0], "replies": list(texts[1:])} if texts else {}
    return given | thread | {"text_for": own or None, "alts": list(given["alts"]) or None}


@click.group()
def post() -> None:
    """Write, schedule and import one-off posts."""


@post.command()
@wording
@timing
@click.option("--now", is_flag=True, help="Post at once, or in about two minutes through PostFast.")
@json_option
def add(as_json: bool, **given: Any) -> None:
    """Add a post. With no time, it is a draft.

    A past time is refused, and so is a time with no zone unless you give --timezone. A time that daylight saving skips
    moves forward by the gap, and a repeated time is the first one. With --next-slot, the automation skips that slot,
    and gets it back if the post is moved or cancelled. Its accounts are used if you name none.

    A thread has up to 50 posts. Where a platform's own thread is shorter, its last post shows the files that are left.
    The first comment goes under the last post wherever there can be one. Saving names the accounts that go without it,
    and refuses it if that is all of them. PostFast is sent no alt text.

    If PostFast answers that it has no such account, the post is refused and the likely account is named. A draft is
    still saved, and so is any post while there is no key or PostFast cannot be reached.

    Pictures become upright JPEGs with no metadata, at most 2048 pixels a side, and TikTok gets a copy within 1080 by
    1920. For Instagram, a picture outside the feed's shapes, or unlike the first of its carousel, is set on a blur of
    itself, and so is a Story that is not 9:16.

    A video becomes an H.264 MP4 with no metadata, at most 1920 pixels a side and 23 to 60 frames a second. HDR (HLG or
    PQ) is tone-mapped, which needs an FFmpeg with the `zscale` filter, as `slotcast[video]` has. An animated GIF, WebP,
    PNG or AVIF of up to 3,000 frames becomes a video, repeated to last at least 3 seconds, so it must be the post's
    only file.
    """
    ctx, media = context(), _files(given)
    saved = post_list.show_saved(ctx, posts.add(ctx, *posts.split(_worded(given)), media))
    print_outcome(saved, saved.notes, as_json)


@post.command()
@post_id
@wording
@timing
@click.option("--no-media", is_flag=True, help="Take its pictures or video away.")
@json_option
def edit(ref: str, no_media: bool, as_json: bool, **given: Any) -> None:
    """Change a post. Whatever you leave out stays as it is.

    The texts that you give replace the whole thread, an empty --text-for takes that wording back, and new media drop
    the old descriptions.
    """
    ctx, media = context(), _files(given)
    files = media if media or no_media else None
    saved = post_list.show_saved(ctx, posts.edit(ctx, ref, *posts.split(_worded(given)), files))
    print_outcome(saved, saved.notes, as_json)


@post.command()
@post_id
@timing
def move(ref: str, **given: Any) -> None:
    """Give a post another time. A draft stays a draft."""
    if not (given["at"] or given["next_slot"]):
        raise click.UsageError("Give the new time with --at or --next-slot.")
    _change(ref, given)


@post.command()
@post_id
@timing
@seen
def schedule(ref: str, version: str | None, **given: Any) -> None:
    """Let a draft or a cancelled post go out, at its time or a new one."""
    _change(ref, given | {"draft": False}, version)


@post.command()
@post_id
@seen
def publish(ref: str, version: str | None) -> None:
    """Post it now."""
    _change(ref, {"now": True}, version)


@post.command()
@click.argument("refs", metavar="ID...", nargs=-1, required=True)
def cancel(refs: tuple[str, ...]) -> None:
    """Stop posts from going out, also if PostFast has them already."""
    print_lines(posts.cancel(context(), refs).notes)


@post.command("list")
@click.option("--coming", "which", flag_value="coming", help="Only drafts, and what is still to go out.")
@click.option("--past", "which", flag_value="past", help="Only what went out or was cancelled.")
@limit_option
@json_option
def list_(which: Any, limit: int | None, as_json: bool) -> None:
    """List posts by their time."""
    found = post_list.list_posts(context(), which or "all", limit)
    headers = ["ID", "TIME", "STATE", "ACCOUNTS", "TEXT"]
    print_list(found, as_json, headers, _row, "No posts. `slotcast post add` writes one.")


def _row(one: post_list.PostState) -> list[str]:
    return [one.id, when(one.posting_at, one.timezone), one.state, ", ".join(one.accounts), brief(one.text or one.idea)]


@post.command()
@post_id
@json_option
def show(ref: str, as_json: bool) -> None:
    """Print a post in full."""
    ctx = context()
    found = post_list.show(ctx, ref)
    if as_json:
        print_json(found)
        return
    about = {"Accounts": ", ".join(found.accounts), "Idea": found.idea, "First comment": found.first_comment}
    about |= {"Media": ", ".join(map(ctx.media.locate, chain(found.media, *found.reply_media)))}
    about |= {"Alt text": " | ".join(found.alts), "Version": found.version}
    lines = [f"{name}: {value}" for name, value in about.items() if value]
    print_lines([why.why(ctx, found.id), *lines, "", BETWEEN_POSTS.join([found.text, *found.replies])])
    for platform, texts in found.text_for.items():
        print_lines(["", f"For {platform}:", BETWEEN_POSTS.join(texts)])


@post.command("import")
@click.argument("file", type=FILE)
@reading
@sheet_option
@encoding_option
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="HEADING=NAME",
    help="What a column holds, as Wording=text or Owner=ignore.",
)
@click.option("--account", multiple=True, help="The account of rows that name none. Repeat it for several.")
@click.option("--draft", is_flag=True, help="Save every row as a draft.")
@click.option("--check", is_flag=True, help="List each row as it would be posted, and save nothing.")
@json_option
def import_(file: Path, account: tuple[str, ...], check: bool, as_json: bool, **how: Any) -> None:
    """Add the rows of a CSV or xlsx file with the columns text, at, account and media, or of an exported zip file.

    A file may have 50 MB, 100,000 rows and 200 columns. Separators, a BOM, UTF-16, line ends, header case, empty rows
    and a title above the header make no difference. A workbook with several usable sheets needs --sheet.

    The text may be headed caption, content or message, the media image, video or picture URL 1, the platform network or
    channel, and `text 2` post 2 or tweet 2. There can be several media columns, and `day` counts where there is no
    `date`. In the column `draft` or status, `draft` or `yes` holds the post back, and `ready`, `approved`, `scheduled`,
    `no` or nothing schedules it. Other words are refused. Only a draft's time may be past. Several descriptions go in
    `alt 1` and `alt 2`, or in one cell with two vertical bars between them. On Pinterest, `link` is the pin's.

    A column named after a platform, such as `Instagram` or `Twitter/X`, says whether the row goes there. `Instagram`
    beside the account `@acme` means `instagram:@acme`, and a row whose platform and account disagree is refused. A row
    with only a platform goes to the --account on that platform. A platform column that names no platform at all is
    ignored, if every row has its own account.

    Media from the web are fetched as feeds are, so a private address needs SLOTCAST_ALLOW_PRIVATE_URLS=1. Each may take
    two minutes, and one import fetches at most 2,000 addresses and 10 GB. Over HTTP, a file name means a file that is
    uploaded with the sheet.
    """
    zipped = file.suffix.lower() == ".zip"
    sheet = unzipped(file.name, file) if zipped else (file.name, read_start(file, MAX_MB), beside(file))
    chosen = Reading(account=",".join(account), **how)
    imported = post_sheets.import_posts(context(), *sheet, chosen, "preview" if check else "save")
    print_outcome(imported, [*(_understood(imported) if check else ()), *imported.notes], as_json)
    if imported.problem_count:
        raise PermanentError(
            f"The file has {counted(imported.problem_count, 'problem')}, so nothing would be imported."
        )


def _understood(imported: post_sheets.ImportedPosts) -> Iterator[str]:
    used = [f"{brief(each.heading)} = {each.holds}" for each in imported.columns if each.holds]
    yield f"Columns: {', '.join(used) or 'none known'}"
    for row in imported.rows:
        state = row.outcome + ", draft" * row.draft
        yield "  ".join(
            filter(None, [row.place, state, brief(row.local_time), brief(", ".join(row.accounts), 500), row.remark])
        )
        about = {"": row.text, **{f"{label}: ": text for label, text in row.more.items()}}
        about["Media: "] = ", ".join(row.media)
        yield from (f"    {label}{brief(words, len(words))}" for label, words in about.items() if words)
        yield from (Note("    !", Problem(**dict(each))) for each in row.problems)
    yield from (Note("!", Problem(**dict(each))) for each in imported.problems)


@post.command("imports")
@json_option
def list_imports(as_json: bool) -> None:
    """List the latest imports."""
    headers = ["ID", "TIME", "FILE", "ADDED", "UPDATED"]
    print_list(post_imports.list_imports(context()), as_json, headers, _import_row, "No imports to undo.")


def _import_row(one: post_imports.PastImport) -> list[object]:
    return [one.id, when(one.created_at), brief(one.name), one.added, one.updated]


@post.command("undo-import")
@click.argument("import_id", metavar="ID")
def undo_import(import_id: str) -> None:
    """Cancel the posts that an import added, and put back those that it updated.

    It leaves what has gone out, and an update that you have changed since. The last 20 imports can be undone.
    """
    print_lines(post_imports.undo(context(), import_id).notes)


@post.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
def export(file: Path | None) -> None:
    """Write the drafts and coming posts as CSV. With FILE, their media go into a folder beside it, or into the zip.

    `post import` reads the file as it is, up to 250 MB over HTTP. Cells that a spreadsheet would run as formulas get an
    apostrophe, which the import takes off again.
    """
    if file and file.suffix.lower() not in {".csv", ".zip"}:
        raise click.UsageError("Give a name that ends in .csv, or in .zip for one file that holds the media too.")
    ctx = context()
    if file and file.suffix.lower() == ".zip":
        post_export.write_archive(ctx, archive := io.BytesIO())
        click.echo(f"Wrote {write_files({file.name: archive.getvalue()}, file.parent)[0]}.")
        return
    table, media = post_export.export_posts(ctx, f"{file.stem}-media" if file else "media")
    if file is None:
        click.echo(table, nl=False)
        return
    for name, key in media.items():
        write_files({name: ctx.media.get(key)}, file.parent)
    click.echo(f"Wrote {write_files({file.name: table}, file.parent)[0]}.")


def _change(ref: str, given: dict[str, Any], version: str | None = None) -> None:
    print_lines(posts.edit(context(), ref, *posts.split(given), version=version).notes)
